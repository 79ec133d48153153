#pragma once

#include <span>
#include <vector>

#include "model/core.h"

namespace stickler::timing {

/// Predicts whether a transfer is taken: two-bit counters, global history, and the target buffer that gates them.
class DirectionPredictor {
 public:
  DirectionPredictor(const model::CoreModel& core, std::span<uint8_t> counters);

  /// Both learn the outcome, and tell whether it was foreseen.
  bool predictsBranch(GuestAddress pc, bool taken);
  bool predictsJump(GuestAddress pc);

 private:
  /// Whether the target buffer holds this address. It takes the address in if the transfer is taken.
  bool isKnown(GuestAddress pc, bool taken);
  uint8_t& counterFor(GuestAddress pc);
  void remember(bool taken);

  const model::BranchModel& model_;
  const std::span<uint8_t> counters_;
  /// A row of counters has one for each halfword of a fetch block. The history chooses only the row.
  const unsigned columnBits_;
  /// Each set's addresses, the most recently used first.
  std::vector<GuestAddress> targetBuffer_;
  uint32_t history_ = 0;
};

}  // namespace stickler::timing
