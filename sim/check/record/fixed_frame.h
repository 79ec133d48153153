#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "check/record/call_stack.h"

namespace stickler::check {

/// A frame whose layout is known from its function's code. The loads and stores that reach a volatile local directly
/// are known too, so the local needs no watch until its address is taken, and most calls need not be followed.
///
/// Offsets count from the stack pointer at the function's entry.
struct FixedFrame {
  struct Slot {
    const image::LocalVariable* variable = nullptr;
    const image::Piece* piece = nullptr;
    int64_t offset = 0;
  };
  struct Step {
    /// Before the packet runs.
    int64_t stackPointer = 0;
    bool accessesSlot = false;
    /// It makes what may be the address of a slot.
    bool exposesSlot = false;
    /// After it, the frame is gone.
    bool ends = false;
  };

  std::vector<Slot> slots;
  /// Once the prologue is over.
  int64_t stackPointer = 0;
  /// For each packet of the function.
  std::unordered_map<GuestAddress, Step> steps;
};

/// Nothing if the code moves its stack pointer in a way that cannot be followed without running it.
std::optional<FixedFrame> findFixedFrame(const image::Function& function, machine::Hart& hart, const Build& build,
                                         const CallStack& stack);

}  // namespace stickler::check
