#pragma once

#include <string>

#include "isa/hexagon/instruction.h"

namespace stickler::isa::hexagon {

/// The rule that a packet breaks by its form, or by which instructions it groups. The rules about what they read and
/// write are the Lifter's.
std::string brokenGroupingRule(const DecodedPacket& packet);

}  // namespace stickler::isa::hexagon
