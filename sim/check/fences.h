#pragma once

#include <string>

#include "ir/packet.h"
#include "support/types.h"

namespace stickler::check {

/// A set of orderings: one bit for each pair of a fence's predecessor and successor, and one for `fence.i`.
using Orderings = uint32_t;

/// The two sets are masks of ir::Synchronisation::Accesses.
constexpr Orderings orderingsOf(unsigned predecessors, unsigned successors) {
  Orderings orderings = 0;
  for (unsigned kind = 0; kind < 4; ++kind) orderings |= (predecessors >> kind & 1) * (successors << (4 * kind));
  return orderings;
}

Orderings orderingsOf(const ir::Synchronisation& fence);

constexpr unsigned kReadsAndWrites = ir::Synchronisation::kReads | ir::Synchronisation::kWrites;
constexpr Orderings kAcquire = orderingsOf(ir::Synchronisation::kReads, kReadsAndWrites);
constexpr Orderings kRelease = orderingsOf(kReadsAndWrites, ir::Synchronisation::kWrites);
constexpr Orderings kMemoryOrderings = orderingsOf(kReadsAndWrites, kReadsAndWrites);
constexpr Orderings kInstructionOrdering = 1U << 16;

/// The subject of a finding about one.
constexpr const char* kInstructionFence = "fence.i";

/// As an assembler does: "fence rw, w".
std::string spell(Orderings orderings);

/// A summary of the fences that have run between two effects.
struct Fences {
  /// Those of all, and of the first alone.
  Orderings orderings = 0, first = 0;
  /// Equal for two runs that have as many fences of each kind.
  uint64_t digest = 0;
  /// The first, and the last that ordered more than those before it.
  GuestAddress firstPc{}, strongestPc{};

  static Fences of(Orderings orderings, GuestAddress pc);
  void append(const Fences& later);
  /// One that has some of these orderings.
  GuestAddress placeOf(Orderings some) const { return (first & some) != 0 ? firstPc : strongestPc; }
};

}  // namespace stickler::check
