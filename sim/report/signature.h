#pragma once

#include <string>

#include "image/program.h"
#include "machine/memory.h"

namespace stickler::report {

/// From `begin_signature` to `end_signature`. Throws a UserError if the program has no such range.
AddressRange findSignature(const image::Program& program);

/// As Spike writes it: so many bytes to a line, in hex, the highest first. The last line is filled up with zeros.
std::string renderSignature(const machine::Memory& memory, AddressRange range, uint64_t bytesInLine);

}  // namespace stickler::report
