#pragma once

#include <span>
#include <vector>

#include "ir/packet.h"

namespace stickler::engine::x64 {

/// For each packet, an extension from 32 bits whose upper half is overwritten before anything can see it, or None.
/// 32-bit arithmetic on a 64-bit guest has one in every instruction.
std::vector<ir::Value> findNeedlessExtensions(std::span<const ir::Packet> packets);

}  // namespace stickler::engine::x64
