#pragma once

#include <optional>
#include <vector>

#include "machine/hart.h"
#include "machine/machine.h"
#include "run/dataflow.h"

namespace stickler::run {

/// These bits of an input must have this value.
struct RequiredBits {
  Input input;
  uint64_t bits = 0;
  uint64_t value = 0;
  /// What the input read as, and what the program last wrote to it.
  uint64_t seen = 0;
  uint64_t held = 0;
};

/// What the inputs must read for the condition to come out the other way, changing as little as can be. Empty if no
/// steady values will do.
std::vector<RequiredBits> solve(const SymbolicValue& condition);

/// How far a counter must move on for the condition to come out the other way.
struct Advance {
  Input input;
  /// Negative for one that counts down. Rounded up to a power of two.
  int64_t distance = 0;
};

/// Nothing unless the condition treats an input as a number. `directions` are those in which it may count: 1, -1 or
/// both.
std::optional<Advance> solveAsCounter(const SymbolicValue& condition,
                                      const std::function<std::vector<int>(Input)>& directions);

/// A test of whether two reads of one input are equal.
struct Reread {
  Input input;
  bool hasChanged = false;
};
std::optional<Reread> findReread(const SymbolicValue& condition);

/// A hash that is equal for conditions which test the same bits of the same inputs.
uint64_t shapeOf(const SymbolicValue& condition);

/// For a hart that is in an endless poll: what would end it. The machine does not change.
std::vector<RequiredBits> solveEndlessPoll(machine::Machine& machine, machine::Hart& hart);

}  // namespace stickler::run
