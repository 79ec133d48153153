#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/block.h"

namespace stickler::engine {

/// Generated code counts only how often each edge is taken and mispredicted. This turns those counts into events.
class EventTallies {
 public:
  struct Tally {
    /// It counts down from zero. Whoever takes the first step puts the tally's number in `touched`.
    int64_t runs;
    int64_t mispredictions;
  };
  /// The commonest counts belong to no edge, so generated code can keep them in registers.
  struct Sums {
    /// By their cost in cycles, mispredictions as multiples of timing::OutcomeTable::takenMark.
    std::array<int64_t, 7> marks;
    /// Scaled as a mark is.
    int64_t busyUnitStalls;
  };

  EventTallies(machine::Machine& machine, uint64_t mark)
      : sums(machine.memory.constructNear<Sums>()), machine_(machine), mark_(static_cast<int64_t>(mark)) {}

  /// The number of a new tally that stands for the block's packets and this edge. With `assumesMisprediction`, each run
  /// counts as one, and generated code takes back those that were none.
  ///
  /// The only edge into a block needs no count of its runs: that follows from those of the edges out of it, which name
  /// it as `before`, and from the times that generated code is left in between. Its tally is never used.
  uint32_t add(const Block& block, timing::ExitIndex exit, bool assumesMisprediction, uint32_t before);
  /// Adds the events of so many runs to the state's.
  void count(uint32_t number, int64_t runs);
  /// There may be no room for another region's.
  bool isNearlyFull() const { return meanings_.size() > kCapacity - kSpare; }
  /// Adds to the state's events.
  void collect();
  void clear();

  /// These are in the near area. `touched` starts with how many numbers follow.
  Sums& sums;
  std::span<Tally> tallies;
  std::span<uint32_t> touched;
  static constexpr unsigned kNumberBits = 21;

 private:
  static constexpr size_t kCapacity = size_t{1} << kNumberBits, kSpare = size_t{1} << 14;

  struct Meaning {
    uint32_t firstEvent = 0, events = 0;
    uint32_t mispredictCycles = 0;
  };

  std::span<const timing::EventCount> eventsOf(uint32_t number) const;

  machine::Machine& machine_;
  const int64_t mark_;
  /// Number zero is not used.
  std::vector<Meaning> meanings_{1};
  std::vector<timing::EventCount> events_;
};

}  // namespace stickler::engine
