#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "check/record/memory_recorder.h"
#include "ir/vector.h"

namespace stickler::check {

/// The scalar operation that an op, or each lane of a vector op, performs.
inline std::optional<ir::FloatOp> floatOpOf(const ir::Op& op) {
  if (op.opcode == ir::Opcode::Vector && ir::isFloat(op.vector->function)) return op.vector->floatOp;
  return op.opcode == ir::Opcode::Float ? std::optional(op.floatOp) : std::nullopt;
}

inline bool isFused(const ir::Op& op) {
  return floatOpOf(op) >= ir::FloatOp::MulAdd && floatOpOf(op) <= ir::FloatOp::NegatedMulSub;
}

/// What kinds of floating-point code a run has come near.
struct FloatUse {
  bool fuses = false;
  /// It reads the flags or sets the rounding mode.
  bool controls = false;
};

/// Turns what one machine does into effects.
class Recorder : public machine::Observer {
 public:
  /// It may replace the value of a read or a marker.
  using Sink = std::function<void(Effect&)>;

  Recorder(run::Simulator& simulator, const Build& build, Watchlist& watchlist, Role role, Sink sink);
  ~Recorder() override;

  MemoryRecorder& memory() { return memory_; }
  const CallStack& stack() const { return stack_; }
  const AddressMap& addresses() const { return addresses_; }
  const Outputs& outputs() const { return outputs_; }
  /// Where the bytes of an output transfer are kept.
  Output& outputOf(const machine::HostTransfer& transfer);
  FloatUse floatUse() const { return floatUse_; }
  /// It is a fence, and one that counts.
  bool isFence(const ir::Packet& packet) const;
  /// The present moment, with the fences since the last effect.
  Effect now() const { return {.fences = fences_, .retired = machine_.state.retired}; }

  uint8_t interestIn(const ir::Packet& packet) override;
  const uint32_t* gateOf(const ir::Packet& packet) override;
  void beforePacket(const ir::Packet& packet) override;
  void afterPacket(const ir::Packet& packet) override { memory_.afterPacket(packet); }
  void onAccess(machine::Access& access) override;
  void onRegister(machine::RegisterAccess& access) override;
  void onMarker(machine::Marker& marker) override;
  void onStackPointer(GuestAddress next) override { addresses_.seeStackPointer(next); }
  void onTrap(const ir::Trap& trap) override;
  bool onWait() override;
  void onHostTransfer(machine::HostTransfer& transfer) override;

 private:
  void recordDevice(machine::Access& access);
  void nameTarget(Effect& write) const;
  void describeSecondOperand(Effect& marker);
  void emit(Effect& effect);
  SubjectId subjectOf(const void* key, Subject::Kind kind, std::string_view name);

  run::Simulator& simulator_;
  machine::Machine& machine_;
  const Build& build_;
  Watchlist& watchlist_;
  const Role role_;
  const Sink sink_;
  const CallStack stack_;
  AddressMap addresses_;
  MemoryRecorder memory_;

  std::unordered_map<const void*, SubjectId> subjectsByKey_;
  std::unordered_set<GuestAddress> namedRegisters_;
  std::unordered_map<GuestAddress, std::pair<uint8_t, bool>> secondOperands_;
  Outputs outputs_;
  FloatUse floatUse_;
  Fences fences_;
  /// As they were at the last trap, and the effects since the last interrupt.
  uint64_t trapReturns_ = UINT64_MAX, sinceInterrupt_ = UINT32_MAX;
};

}  // namespace stickler::check
