#include "check/fences.h"

#include <fmt/core.h>

namespace stickler::check {

Orderings orderingsOf(const ir::Synchronisation& fence) {
  using ir::Synchronisation;
  if (fence.kind == Synchronisation::Kind::FenceInstructions) return kInstructionOrdering;
  const Orderings all = orderingsOf(fence.predecessors, fence.successors);
  const Orderings storeToLoad = orderingsOf(Synchronisation::kWrites, Synchronisation::kReads);
  return fence.kind == Synchronisation::Kind::FenceTso ? all & ~storeToLoad : all;
}

std::string spell(Orderings orderings) {
  if (orderings == kInstructionOrdering) return kInstructionFence;
  unsigned predecessors = 0, successors = 0;
  for (unsigned kind = 0; kind < 4; ++kind) {
    const unsigned followers = orderings >> (4 * kind) & ir::Synchronisation::kEverything;
    predecessors |= followers != 0 ? 1U << kind : 0;
    successors |= followers;
  }
  const auto letters = [](unsigned set) {
    std::string text;
    for (unsigned kind = 4; kind-- != 0;) text.append((set >> kind & 1) != 0 ? 1 : 0, "wroi"[kind]);
    return text;
  };
  return fmt::format("fence {}, {}", letters(predecessors), letters(successors));
}

// Cubed, so that two weak fences do not add up to a strong one.
Fences Fences::of(Orderings orderings, GuestAddress pc) {
  return {orderings, orderings, uint64_t{orderings} * orderings * orderings, pc, pc};
}

void Fences::append(const Fences& later) {
  if (orderings == 0) {
    *this = later;
    return;
  }
  if ((later.orderings & ~orderings) != 0) strongestPc = later.placeOf(~orderings);
  orderings |= later.orderings;
  digest += later.digest;
}

}  // namespace stickler::check
