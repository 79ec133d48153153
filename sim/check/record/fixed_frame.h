#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "check/record/call_stack.h"

namespace stickler::check {

/// The frame of a function that never takes the address of a volatile local. Only its own loads and stores can reach
/// one, and those are known before it runs, so its calls need not be followed and its slots need no watch.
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
  };

  std::vector<Slot> slots;
  /// For each packet of the function.
  std::unordered_map<GuestAddress, Step> steps;
};

/// Nothing if the code does anything with its frame that cannot be followed without running it.
std::optional<FixedFrame> findFixedFrame(const image::Function& function, machine::Hart& hart, const Build& build,
                                         const CallStack& stack);

}  // namespace stickler::check
