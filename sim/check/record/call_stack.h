#pragma once

#include <array>
#include <optional>
#include <vector>

#include "check/effect.h"
#include "check/record/build.h"
#include "run/simulator.h"

namespace stickler::check {

/// Unwinds a running program by its call frame information.
class CallStack {
 public:
  CallStack(run::Simulator& simulator, const Build& build);

  GuestAddress stackPointer() const { return GuestAddress{state_[stackPointer_] & addressMask_}; }
  GuestAddress returnAddress() const { return GuestAddress{addressIn(returnAddress_)}; }
  std::optional<ir::Register> slotOf(uint16_t dwarfRegister) const;
  uint64_t addressIn(ir::Register slot) const { return state_[slot] & addressMask_; }

  /// An effect of the running packet, with nothing but its place and time filled in.
  Effect stamp() const;
  /// The stack pointer at the entry of the running function, or zero.
  GuestAddress frame() const;
  /// The address lies in the frame of the running function or of one of its nearest callers.
  bool holds(GuestAddress address) const;

  /// Within the call that the function with this frame is making, if it is one of the nearest callers.
  std::optional<GuestAddress> callFrom(GuestAddress frame) const;

  struct Local {
    const image::LocalVariable* variable = nullptr;
    AddressRange range;
  };
  /// The variable at the address, in one of those frames.
  std::optional<Local> localAt(GuestAddress address) const;

 private:
  class Walk;

  /// A frame's rule, with the slot that every walk asks for.
  struct Rule {
    GuestAddress pc{UINT64_MAX};
    const image::FrameRule* frame = nullptr;
    std::optional<int64_t> returnAddress;
  };

  const Rule& ruleAt(GuestAddress pc) const;

  const Build& build_;
  const machine::Memory& memory_;
  const machine::CpuState& state_;
  const ir::Register stackPointer_, returnAddress_;
  const uint64_t addressMask_;
  std::vector<std::optional<ir::Register>> slots_;
  uint16_t dwarfReturnAddress_ = 0;

  mutable std::array<Rule, 256> recentRules_;
};

}  // namespace stickler::check
