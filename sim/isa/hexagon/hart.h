#pragma once

#include <memory>

#include "image/program.h"
#include "machine/hart.h"
#include "machine/machine.h"

namespace stickler::isa::hexagon {

/// One V67 thread with HVX. It always starts in supervisor mode with HVX on, because start-up code that set SSR itself
/// could not run under qemu-hexagon.
std::unique_ptr<machine::Hart> makeHart(const image::Program& program, machine::Machine& machine);

}  // namespace stickler::isa::hexagon
