#pragma once

#include <string>
#include <vector>

#include "host/process.h"

namespace stickler::host {

/// The folder that stands for the guest's root: the one that was given, or for a dynamic program Debian's cross folder.
/// Empty if there is none. Throws a UserError if a dynamic program has none.
Path chooseSysroot(const image::Program& program, const Path& given);

/// Does what Linux does once a program's segments are in place. It loads the dynamic loader, if the program has one,
/// and puts argc, argv, the environment and the auxiliary vector on the stack. Gives where that vector is.
AddressRange startProcess(Process& process, AddressRange stack, const std::vector<std::string>& arguments,
                          const std::vector<std::string>& environment);

}  // namespace stickler::host
