#pragma once

#include <optional>

#include "machine/hart.h"

namespace stickler::engine {

/// A TrapIf with this cause raises nothing: the interpreter calls Observer::onStackPointer and goes on.
constexpr ir::TrapCause kOutsideStackWindow{UINT8_MAX};

/// If the interest has machine::kStackWindow, puts that test before the packet's write of the stack pointer. Gives the
/// interests that are left. The packet must have been scheduled already, since the test takes no time.
uint8_t insertStackTest(ir::Packet& packet, uint8_t interest, const machine::HartTraits& traits);

/// A packet that only adds a constant to the stack pointer has its test first, in this many ops that nothing after them
/// uses. Generated code makes that test in one piece.
constexpr uint32_t kLeadingStackTestOps = 8;
/// The constant, for such a packet.
std::optional<int32_t> leadingStackTest(const ir::Packet& packet);

}  // namespace stickler::engine
