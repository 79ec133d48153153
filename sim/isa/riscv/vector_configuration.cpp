// The instructions that set `vtype` and `vl`, and the CSRs that show them.

#include "isa/riscv/extensions.h"
#include "isa/riscv/vector_lifter.h"

namespace stickler::isa::riscv {
namespace {

using ir::Value;

/// Zero for a type that the hart does not have.
uint64_t lanesOf(uint64_t vtype, uint64_t vlen, uint64_t elen) {
  const std::optional<VectorType> type = VectorType::decode(vtype, elen);
  return type ? type->lanes(vlen) : 0;
}

Value smaller(Lifter& lift, Value a, Value b) {
  return lift.select(lift.test(ir::Condition::LessUnsigned, a, b), a, b);
}

void begin(Lifter& lift) {
  lift.begin(ir::InstructionClass::Alu);
  lift.requireUnit(ir::Unit::Vector, true);
  lift.updateAtCommit(ir::kVectorStart, lift.constant(0));
}

Value requestedLength(Lifter& lift, Value lanes) {
  if (lift.encoding.rs1() != kZero) return smaller(lift, lift.readX(lift.encoding.rs1()), lanes);
  // To change VLMAX in this form is reserved. The length is then cut to fit.
  return lift.encoding.rd() != kZero ? lanes : smaller(lift, lift.read(kVectorLengthSlot), lanes);
}

void setLength(Lifter& lift, Value length) {
  lift.writeX(lift.encoding.rd(), length);
  lift.write(kVectorLengthSlot, length);
}

template <bool LengthIsImmediate>
void liftWithImmediateType(Lifter& lift, const Operands& operands) {
  begin(lift);
  const auto vtype = static_cast<uint64_t>(operands[2]);
  const uint64_t lanes = lanesOf(vtype, lift.profile.vlen, lift.profile.elen);
  const bool keepsLength = !LengthIsImmediate && lift.encoding.rs1() == kZero && lift.encoding.rd() == kZero &&
                           lanesOf(lift.assumeMode(), lift.profile.vlen, lift.profile.elen) <= lanes;
  if (LengthIsImmediate) {
    setLength(lift, lift.constant(std::min<uint64_t>(lift.encoding.rs1(), lanes)));
  } else if (!keepsLength) {
    setLength(lift, requestedLength(lift, lift.constant(lanes)));
  }
  lift.setMode(lift.constant(lanes != 0 ? vtype : kIllegalVectorType));
}

void liftWithComputedType(Lifter& lift, const Operands& /*operands*/) {
  begin(lift);
  const Value vtype = lift.readX(lift.encoding.rs2());
  const Value lanes = lift.call(lanesOf, vtype, lift.constant(lift.profile.vlen), lift.constant(lift.profile.elen));
  const Value mode = lift.select(lanes, vtype, lift.constant(kIllegalVectorType));
  setLength(lift, requestedLength(lift, lanes));
  lift.setMode(mode);
}

constexpr SingleForm kConfigurationForms[] = {
    {"VSETVLI", liftWithImmediateType<false>},
    {"VSETIVLI", liftWithImmediateType<true>},
    {"VSETVL", liftWithComputedType},
};

}  // namespace

// Compilers read these whenever they like, so a read stays in the IR and is no effect.
Value liftVectorCsr(Lifter& lift, CsrAccess access) {
  const uint16_t number = access.number();
  if (!lift.profile.has('v') || (number != kVstart && (number < kVl || number > kVlenb))) return Value::None;
  lift.requireUnit(ir::Unit::Vector, access.writes() && number == kVstart);
  if (access.writes()) return Value::None;
  if (number == kVlenb) return lift.constant(lift.profile.vlen / 8);
  if (number != kVtype) return lift.read(number == kVl ? kVectorLengthSlot : ir::kVectorStart);
  const Value mode = lift.read(ir::kModeRegister);
  const Value isIllegal = lift.test(ir::Condition::Equal, mode, lift.constant(kIllegalVectorType));
  return lift.select(isIllegal, lift.constant(lift.profile.topBit()), mode);
}

Semantics bindVector(std::string_view name) {
  if (!name.starts_with('V')) return {};
  return firstOf({bindForm(name, kConfigurationForms), bindVectorArithmetic(name), bindVectorMemory(name)});
}

}  // namespace stickler::isa::riscv
