#pragma once

#include <map>

#include "check/report.h"
#include "check/rules/float_log.h"

namespace stickler::check {

/// One way in which the candidate's floating point differs, as a change that can be made to the reference.
struct Suspect {
  /// As it is reported if the change has consequences.
  Finding finding;
  /// It surely moved, so it is worth a note even without them.
  bool isMove = false;
  /// Likely causes come first, and then earlier ones.
  std::pair<unsigned, uint64_t> rank;

  /// Other results, by instruction, identity and rounding.
  std::map<std::tuple<GuestAddress, uint64_t, ir::Rounding>, ir::FloatResult> results;
  struct Bits {
    uint8_t mask = 0, value = 0;
  };
  /// Other bits in reads of a control, by instruction and repeat.
  std::map<std::tuple<GuestAddress, ir::FloatControl, uint64_t>, Bits> reads;
};

/// In order of rank.
std::vector<Suspect> findSuspects(const Build& reference, const FloatLog& ours, const Build& candidate,
                                  const FloatLog& theirs);

}  // namespace stickler::check
