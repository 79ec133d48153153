// The A extension. With one hart, the ordering bits change nothing.

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::Condition, ir::Opcode, ir::Value, ir::Width;

Value reservationOf(Lifter& lift, const Lifter::Address& address) { return lift.apply(Opcode::Or, address.base, 1); }

void liftLoadReserved(Lifter& lift, uint8_t size, const Operands& operands) {
  const Lifter::Address address = lift.address(operands[1]);
  const Value loaded = lift.load(address, {.size = size, .fill = lift.signFill(size), .aligned = true});
  lift.write(kReservationSlot, reservationOf(lift, address));
  lift.writeX(operands[0], loaded);
}

void liftStoreConditional(Lifter& lift, uint8_t size, const Operands& operands) {
  const Lifter::Address address = lift.address(operands[2]);
  // Also when it would fail.
  lift.trapIf(lift.apply(Opcode::And, address.base, size - 1), ir::TrapCause::StoreMisaligned, address.base);
  const Value reservation = lift.read(kReservationSlot);
  const Value reserved = lift.test(Condition::Equal, reservation, reservationOf(lift, address));
  lift.store(address, {.size = size}, lift.readX(operands[1]), reserved);
  lift.write(kReservationSlot, lift.constant(0));
  lift.writeX(operands[0], lift.apply(Opcode::Xor, reserved, 1));
}

using Combine = Value (*)(Lifter&, Width, Value loaded, Value operand);

Value replace(Lifter& /*lift*/, Width /*width*/, Value /*loaded*/, Value operand) { return operand; }

template <Opcode Operation>
Value combine(Lifter& lift, Width width, Value loaded, Value operand) {
  return lift.binary(Operation, width, loaded, operand);
}

template <Condition Keep>
Value keepIf(Lifter& lift, Width width, Value loaded, Value operand) {
  return lift.select(lift.compare(Keep, width, loaded, operand), loaded, operand);
}

template <Combine Update>
void liftUpdate(Lifter& lift, uint8_t size, const Operands& operands) {
  const Lifter::Address address = lift.address(operands[2]);
  const Value operand = lift.readX(operands[1]);
  const Value loaded = lift.load(address, {.size = size, .fill = lift.signFill(size), .aligned = true, .atomic = true});
  const Value updated = Update(lift, size == 8 ? Width::Bits64 : Width::Bits32, loaded, operand);
  lift.store(address, {.size = size, .aligned = true, .atomic = true}, updated);
  lift.writeX(operands[0], loaded);
}

struct AtomicForm {
  std::string_view name;
  void (*lift)(Lifter&, uint8_t size, const Operands&);
};

constexpr AtomicForm kAtomicForms[] = {
    {"LR", liftLoadReserved},
    {"SC", liftStoreConditional},
    {"AMOSWAP", liftUpdate<replace>},
    {"AMOADD", liftUpdate<combine<Opcode::Add>>},
    {"AMOAND", liftUpdate<combine<Opcode::And>>},
    {"AMOOR", liftUpdate<combine<Opcode::Or>>},
    {"AMOXOR", liftUpdate<combine<Opcode::Xor>>},
    {"AMOMIN", liftUpdate<keepIf<Condition::Less>>},
    {"AMOMAX", liftUpdate<keepIf<Condition::GreaterEqual>>},
    {"AMOMINU", liftUpdate<keepIf<Condition::LessUnsigned>>},
    {"AMOMAXU", liftUpdate<keepIf<Condition::GreaterEqualUnsigned>>},
};

template <uint8_t Size>
void liftAtomic(Lifter& lift, const AtomicForm& form, const Operands& operands) {
  lift.begin(ir::InstructionClass::Atomic, Size == 8);
  form.lift(lift, Size, operands);
}

}  // namespace

Semantics bindAtomic(std::string_view name) {
  // The names are like AMOADD_W and LR_D_AQRL.
  const std::string_view stem = name.substr(0, name.find('_'));
  const std::string_view size = name.substr(stem.size(), 2);
  if (size == "_W") return bindForm(stem, kAtomicForms, liftAtomic<4>);
  if (size == "_D") return bindForm(stem, kAtomicForms, liftAtomic<8>);
  return {};
}

}  // namespace stickler::isa::riscv
