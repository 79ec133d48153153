#pragma once

#include "check/strict/call_sampler.h"
#include "check/strict/heap_blocks.h"

namespace stickler::check {

/// How far a stack may grow.
struct StackBounds {
  /// The array's name or "heap". Empty for a stack that is no object.
  std::string name;
  GuestAddress bottom{};
  /// Nothing for a stack that is no object: it starts wherever the stack pointer was put.
  std::optional<GuestAddress> top;
  /// What sets the bottom of such a stack: "__stack_limit", or "the end of 'buffer'".
  std::string limit;
  /// The room that a linker script keeps free ends here, but what lies below may be unused. Else zero.
  GuestAddress reserve{};
  std::string reserveName;
};

/// Finds the stack that holds the byte below a stack pointer.
class StackFinder {
 public:
  StackFinder(StrictContext& context, HeapBlocks& heap, const CallSampler& calls)
      : context_(context), heap_(heap), calls_(calls) {}

  /// The innermost heap block or static array.
  std::optional<StackBounds> objectBelow(GuestAddress stackPointer);
  /// An array in the frame of a call that is under way.
  std::optional<StackBounds> localBelow(GuestAddress stackPointer);
  /// By the linker's symbols, or else by whatever lies below. Nothing if there is no RAM there.
  std::optional<StackBounds> regionBelow(GuestAddress stackPointer) const;

 private:
  std::optional<GuestAddress> addressOf(const image::LocalVariable& variable, const Activation& call);

  StrictContext& context_;
  HeapBlocks& heap_;
  const CallSampler& calls_;
};

/// It has a local that is large enough to be a stack.
bool mayHoldStack(const Routine& routine);

}  // namespace stickler::check
