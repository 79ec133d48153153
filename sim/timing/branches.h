#pragma once

#include "timing/core.h"

namespace stickler::timing {

/// What leaving a packet by one of its exits always costs.
struct FixedTransfer {
  uint32_t cycles = 0;
  bool mispredicted = false;
  bool takesBranch = false;
};

FixedTransfer fixedTransfer(const model::BranchModel& branches, const ir::Packet& packet, ExitIndex exit);

/// The predictors that learn as the program runs. They charge what a transfer costs beyond its fixed part.
class BranchUnit {
 public:
  /// Puts its tables in `terms`, where generated code finds them.
  BranchUnit(machine::Machine& machine, const model::BranchModel& branches, InlineTerms& terms);

  void charge(const ir::Packet& packet, ExitIndex exit, GuestAddress target);

 private:
  bool predictsDirection(GuestAddress pc, bool taken);
  bool predictsTarget(GuestAddress pc, const ir::Exit& exit, GuestAddress target);
  void mispredict(bool taken);

  machine::CpuState& state_;
  const model::BranchModel& model_;
  const InlineTerms& tables_;
};

}  // namespace stickler::timing
