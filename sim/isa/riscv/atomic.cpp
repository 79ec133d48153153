// The A extension, Zabha, Zacas, Zalasr and the fences. With one hart, an ordering changes no result: it is kept in the
// packet for the checker.

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::Condition, ir::Opcode, ir::Value, ir::Width;
using Kind = ir::Synchronisation::Kind;

Value reservationOf(Lifter& lift, const Lifter::Address& address) { return lift.apply(Opcode::Or, address.base, 1); }

ir::MemoryForm signedForm(const Lifter& lift, uint8_t size, bool updates) {
  return {.size = size, .fill = lift.signFill(size), .aligned = true, .atomic = updates};
}

void liftLoadReserved(Lifter& lift, uint8_t size) {
  const Lifter::Address address = lift.address(lift.encoding.rs1());
  const Value loaded = lift.load(address, signedForm(lift, size, false));
  lift.write(kReservationSlot, reservationOf(lift, address));
  lift.writeX(lift.encoding.rd(), loaded);
}

void liftStoreConditional(Lifter& lift, uint8_t size) {
  const Lifter::Address address = lift.address(lift.encoding.rs1());
  // A misaligned `sc` traps even if it has no reservation.
  lift.trapIf(lift.apply(Opcode::And, address.base, size - 1), ir::TrapCause::StoreMisaligned, address.base);
  const Value reservation = lift.read(kReservationSlot);
  const Value reserved = lift.test(Condition::Equal, reservation, reservationOf(lift, address));
  lift.store(address, {.size = size}, lift.readX(lift.encoding.rs2()), reserved);
  lift.write(kReservationSlot, lift.constant(0));
  lift.writeX(lift.encoding.rd(), lift.apply(Opcode::Xor, reserved, 1));
}

void liftLoadAcquire(Lifter& lift, uint8_t size) {
  lift.writeX(lift.encoding.rd(), lift.load(lift.address(lift.encoding.rs1()), signedForm(lift, size, false)));
}

void liftStoreRelease(Lifter& lift, uint8_t size) {
  const Lifter::Address address = lift.address(lift.encoding.rs1());
  lift.store(address, {.size = size, .aligned = true}, lift.readX(lift.encoding.rs2()));
}

Width widthFor(uint8_t size) { return size == 8 ? Width::Bits64 : Width::Bits32; }

/// Sign extension keeps the order of unsigned values too, so this compares as the loaded value does.
Value readOperand(Lifter& lift, unsigned number, uint8_t size) {
  return size < 4 ? lift.signExtend(Width::Bits32, lift.readX(number), size) : lift.readX(number);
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
void liftUpdate(Lifter& lift, uint8_t size) {
  const Lifter::Address address = lift.address(lift.encoding.rs1());
  const Value operand = readOperand(lift, lift.encoding.rs2(), size);
  const Value loaded = lift.load(address, signedForm(lift, size, true));
  lift.store(address, {.size = size, .aligned = true, .atomic = true}, Update(lift, widthFor(size), loaded, operand));
  lift.writeX(lift.encoding.rd(), loaded);
}

/// Of twice XLEN, in register pairs.
void liftCompareAndSwapPair(Lifter& lift, uint8_t size) {
  const Encoding encoding = lift.encoding;
  const auto half = static_cast<uint8_t>(size / 2);
  const ir::MemoryForm form{.size = half, .atomic = true};
  const Lifter::Address first = lift.address(encoding.rs1()), second = lift.address(encoding.rs1(), half);
  lift.trapIf(lift.apply(Opcode::And, first.base, size - 1), ir::TrapCause::StoreMisaligned, first.base);
  const Value low = lift.load(first, form);
  const Value high = lift.load(second, form);
  const Value lowMatches = lift.test(Condition::Equal, low, lift.readX(encoding.rd()));
  const Value highMatches = lift.test(Condition::Equal, high, lift.readX(upperOfPair(encoding.rd())));
  const Value matches = lift.apply(Opcode::And, lowMatches, highMatches);
  lift.store(first, form, lift.readX(encoding.rs2()), matches);
  lift.store(second, form, lift.readX(upperOfPair(encoding.rs2())), matches);
  lift.writeX(encoding.rd(), low);
  lift.writeX(upperOfPair(encoding.rd()), high);
}

void liftCompareAndSwap(Lifter& lift, uint8_t size) {
  if (size * 8U > lift.profile.xlen()) return liftCompareAndSwapPair(lift, size);
  const Lifter::Address address = lift.address(lift.encoding.rs1());
  const Value expected = readOperand(lift, lift.encoding.rd(), size);
  const Value loaded = lift.load(address, signedForm(lift, size, true));
  const Value matches = lift.compare(Condition::Equal, widthFor(size), loaded, expected);
  lift.store(address, {.size = size, .aligned = true, .atomic = true}, lift.readX(lift.encoding.rs2()), matches);
  lift.writeX(lift.encoding.rd(), loaded);
}

struct AtomicForm {
  std::string_view name;
  void (*lift)(Lifter&, uint8_t size);
  Kind kind = Kind::ReadModifyWrite;
};

/// The names are like AMOADD_W and LR_D_AQRL.
constexpr AtomicForm kAtomicForms[] = {
    {"LR", liftLoadReserved, Kind::LoadReserved},
    {"SC", liftStoreConditional, Kind::StoreConditional},
    {"AMOCAS", liftCompareAndSwap, Kind::CompareAndSwap},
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

/// The names are like LW_AQ and SD_AQRL, and each row has the first letter.
constexpr AtomicForm kOrderedForms[] = {{"L", liftLoadAcquire, Kind::Load}, {"S", liftStoreRelease, Kind::Store}};

void liftAtomic(Lifter& lift, const AtomicForm& form, const Operands& /*operands*/) {
  const auto size = static_cast<uint8_t>(1U << lift.encoding.funct3());
  lift.begin(ir::InstructionClass::Atomic, size >= 8);
  lift.synchronise({.kind = form.kind,
                    .acquire = bitField(lift.encoding.bits, 26, 1) != 0,
                    .release = bitField(lift.encoding.bits, 25, 1) != 0});
  form.lift(lift, size);
}

template <Kind Fence>
void liftFence(Lifter& lift, const Operands& /*operands*/) {
  lift.begin(ir::InstructionClass::Nop);
  const auto predecessors = static_cast<uint8_t>(bitField(lift.encoding.bits, 24, 4));
  const auto successors = static_cast<uint8_t>(bitField(lift.encoding.bits, 20, 4));
  // With an empty set it is a hint, such as `pause`.
  if (predecessors == 0 || successors == 0) return;
  lift.synchronise({.kind = Fence, .predecessors = predecessors, .successors = successors});
}

constexpr SingleForm kFenceForms[] = {{"FENCE", liftFence<Kind::Fence>}, {"FENCE_TSO", liftFence<Kind::FenceTso>}};

}  // namespace

Semantics bindAtomic(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('_'));
  const std::string_view rest = name.substr(stem.size());
  if (rest == "_AQ" || rest == "_RL" || rest == "_AQRL") return bindForm(stem.substr(0, 1), kOrderedForms, liftAtomic);
  return firstOf({bindForm(stem, kAtomicForms, liftAtomic), bindForm(name, kFenceForms)});
}

}  // namespace stickler::isa::riscv
