#pragma once

#include "ir/vector.h"
#include "isa/riscv/lifter.h"
#include "isa/riscv/requests.h"
#include "isa/riscv/vector_state.h"

namespace stickler::isa::riscv {

Semantics bindVectorArithmetic(std::string_view name);
Semantics bindVectorMemory(std::string_view name);

/// The vector registers that one operand takes.
struct RegisterGroup {
  unsigned first = 0;
  /// EEW, which is 1 for a mask.
  unsigned elementBits = 0;
  /// EMUL in eighths.
  unsigned eighths = 8;
  unsigned fields = 1;

  unsigned registers() const { return (eighths + 7) / 8; }
  unsigned end() const { return first + registers() * fields; }
  uint64_t set() const { return lowMask(end()) & ~lowMask(first); }
  bool overlaps(const RegisterGroup& other) const { return (set() & other.set()) != 0; }
};

/// Builds the vector op of one instruction, and checks the rules for register groups. An instruction that breaks any
/// traps, and the message names the first.
class VectorLifter {
 public:
  /// Without `needsType`, the instruction also runs while `vill` is set.
  VectorLifter(Lifter& lift, ir::InstructionClass kind, bool needsType = true);

  bool isMasked() const { return bitField(lift_.encoding.bits, 25, 1) == 0; }
  void require(bool holds, std::string_view rule);
  void requireStartAtZero();

  /// A group with as many lanes as `vtype` gives.
  RegisterGroup group(unsigned first, unsigned elementBits, unsigned fields = 1);
  RegisterGroup checked(const RegisterGroup& registers);
  ir::VectorOperand source(const RegisterGroup& registers, ir::LaneType laneType = {});
  void setResult(const RegisterGroup& registers, ir::LaneType laneType = {});
  /// Under `v0`, if the instruction is masked.
  void applyMask();
  /// What the specification lets a destination share with a source.
  void requireLegalOverlap(const RegisterGroup& result, const RegisterGroup& operand);

  /// Gives false, and makes the packet trap, if a rule was broken.
  bool isLegal();

  VectorType type;
  ir::VectorOp op;

 private:
  ir::VectorOperand operandFor(const RegisterGroup& registers, ir::LaneType laneType) const;

  Lifter& lift_;
  bool checksRules_ = true;
  std::string_view brokenRule_;
};

}  // namespace stickler::isa::riscv
