#include "check/rules/float_log.h"

#include <algorithm>

#include "support/bits.h"

namespace stickler::check {

using enum ir::FloatOp;

FloatStep FloatStep::of(const machine::FloatOperation& operation) {
  const ir::Op& op = operation.op;
  return {op.floatOp,
          op.format,
          operation.rounding,
          op.rounding == ir::Rounding::Dynamic,
          op.floatOp == Custom ? op.floatFunction : nullptr,
          operation.operands,
          operation.result};
}

uint64_t FloatStep::identity() const {
  const bool narrow = op == FromInt32 || op == FromUint32 ||
                      (op != FromInt64 && op != FromUint64 && (format == ir::Format::Single) != (op == Convert));
  const uint64_t mask = lowMask(narrow ? 32 : 64);
  uint64_t a = operands.a & mask, b = operands.b & mask;
  // A compiler turns a subtraction into the addition of a negated operand, and commutes at will.
  if (op == Sub) b ^= signBit(format);
  const ir::FloatOp form = op == Sub ? Add : op;
  if ((form == Add || form == Mul || (form >= MulAdd && form <= Max) || form == Equal) && a > b) std::swap(a, b);
  const uint64_t what = (raw(form) * 2U + raw(format)) ^ reinterpret_cast<uintptr_t>(function);
  return mix(mix(mix(mix(what + 1) + a) + b) + (operands.c & mask));
}

ir::FloatResult FloatStep::under(ir::Rounding mode, const ir::FloatRules& rules) const {
  return op == Custom ? function(operands, mode) : ir::evaluate(op, format, operands, mode, rules);
}

bool FloatStep::canRound() const { return dynamic && (op <= NegatedMulSub || op >= Convert); }

std::string_view FloatStep::name() const {
  constexpr std::array<std::string_view, 5> kArithmetic{"addition", "subtraction", "multiplication", "division",
                                                        "square root"};
  if (op <= Sqrt) return kArithmetic[raw(op)];
  if (op <= NegatedMulSub) return "multiply-add";
  if (op >= Equal && op <= Unordered) return "comparison";
  return op >= Convert && op != Custom ? "conversion" : "operation";
}

std::array<FloatStep, 2> unfuse(const FloatStep& fused, const ir::FloatRules& rules) {
  FloatStep product = fused, sum = fused;
  product.op = Mul;
  product.operands.c = 0;
  product.result = product.under(fused.rounding, rules);
  const bool negated = fused.op == NegatedMulAdd || fused.op == NegatedMulSub;
  sum.op = fused.op == MulAdd || fused.op == NegatedMulAdd ? Add : Sub;
  sum.operands = {product.result.value ^ (negated ? signBit(fused.format) : 0), fused.operands.c};
  sum.result = sum.under(fused.rounding, rules);
  return {product, sum};
}

uint8_t ControlProbe::interestIn(const ir::Packet& packet) {
  const bool usesFloats = std::ranges::any_of(packet.ops, [](const ir::Op& op) {
    return op.opcode == ir::Opcode::Float || op.opcode == ir::Opcode::ReadFloatControl ||
           op.opcode == ir::Opcode::WriteFloatControl;
  });
  return usesFloats ? machine::kFloats : 0;
}

uint64_t ControlProbe::countRepeat(const machine::FloatControlAccess& access) {
  return repeats_[{run().state().pc, access.control, access.isWrite}]++;
}

void FloatLog::attach(LiveRun& run) {
  Probe::attach(run);
  rules = run.simulator.hart().traits().floatRules;
}

Moment FloatLog::now() {
  if (steps.size() + controls.size() + 1 >= limit_) run().simulator.machine().invalidateCode();
  const Effect stamp = run().recorder().stack().stamp();
  return {stamp.pc, stamp.callers, stamp.retired};
}

void FloatLog::onFloat(machine::FloatOperation& operation) {
  FloatStep step = FloatStep::of(operation);
  if (isFull() || (!step.canRound() && step.result.flags == 0)) return;
  step.moment = now();
  // Contraction must not look like the loss of a multiplication and an addition.
  if (isFused(operation.op) && run().isCandidate()) {
    for (FloatStep part : unfuse(step, rules)) {
      part.result.flags = 0;
      index(part);
    }
  }
  index(step);
}

void FloatLog::index(const FloatStep& step) {
  const FloatStep* known = find(step);
  if (known == nullptr || known->rounding != step.rounding) byIdentity_.emplace(step.identity(), steps.size());
  steps.push_back(step);
}

void FloatLog::onFloatControl(machine::FloatControlAccess& access) {
  if (!isFull() && access.control != ir::FloatControl::TrapEnables)
    controls.push_back({access, now(), countRepeat(access), steps.size()});
}

const FloatStep* FloatLog::find(const FloatStep& step) const {
  const FloatStep* found = nullptr;
  for (auto [entry, end] = byIdentity_.equal_range(step.identity()); entry != end; ++entry) {
    const FloatStep& other = steps[entry->second];
    if (found == nullptr || other.rounding == step.rounding) found = &other;
  }
  return found;
}

}  // namespace stickler::check
