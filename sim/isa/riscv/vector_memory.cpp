// Vector loads and stores. Their fields lie in the same places in all forms, so one function lifts them all.

#include "isa/riscv/vector_lifter.h"

namespace stickler::isa::riscv {
namespace {

using ir::Value;

/// A vector load or store, taken apart.
struct MemoryInstruction {
  /// What the `rs2` field of a unit-stride one says.
  enum Variant : uint8_t { kWholeRegisters = 8, kMask = 11, kFaultOnlyFirst = 16 };

  Encoding encoding;

  bool isStore() const { return bitField(encoding.bits, 5, 1) != 0; }
  /// Of the data, or of the offsets if it has any.
  unsigned elementBits() const { return 8U << (encoding.funct3() & 3); }
  unsigned fields() const { return bitField(encoding.bits, 29, 3) + 1; }
  ir::Addressing addressing() const {
    const unsigned mode = bitField(encoding.bits, 26, 2);
    return mode == 0 ? ir::Addressing::Contiguous : mode == 2 ? ir::Addressing::Strided : ir::Addressing::Indexed;
  }
  bool is(Variant variant) const { return addressing() == ir::Addressing::Contiguous && encoding.rs2() == variant; }
};

RegisterGroup dataGroup(VectorLifter& vector, const MemoryInstruction& instruction) {
  const unsigned first = instruction.encoding.rd();
  if (instruction.is(MemoryInstruction::kMask)) return {first, 8};
  if (instruction.is(MemoryInstruction::kWholeRegisters)) {
    return vector.checked({first, instruction.elementBits(), 8 * instruction.fields()});
  }
  if (instruction.addressing() != ir::Addressing::Indexed) {
    return vector.group(first, instruction.elementBits(), instruction.fields());
  }
  const RegisterGroup data = vector.group(first, vector.type.elementBits, instruction.fields());
  const RegisterGroup offsets = vector.group(instruction.encoding.rs2(), instruction.elementBits());
  vector.op.b = vector.source(offsets);
  if (!instruction.isStore()) {
    vector.require(data.fields == 1 || !data.overlaps(offsets), "a segment load cannot overwrite its offsets");
    vector.requireLegalOverlap(data, offsets);
  }
  return data;
}

Value lengthOf(Lifter& lift, ir::VectorOp& op, const MemoryInstruction& instruction) {
  if (instruction.is(MemoryInstruction::kWholeRegisters)) {
    op.lanes = op.groupBytes / op.data().bytes();
    return lift.constant(op.lanes);
  }
  const Value length = lift.read(kVectorLengthSlot);
  if (!instruction.is(MemoryInstruction::kMask)) return length;
  op.lanes = (op.lanes + 7) / 8;
  op.fillsTail = true;
  return lift.apply(ir::Opcode::ShiftRight, lift.apply(ir::Opcode::Add, length, 7), 3);
}

void liftAccess(Lifter& lift, const Operands& /*operands*/) {
  const MemoryInstruction instruction{lift.encoding};
  const bool isStore = instruction.isStore();
  VectorLifter vector(lift, isStore ? ir::InstructionClass::VectorStore : ir::InstructionClass::VectorLoad,
                      !instruction.is(MemoryInstruction::kWholeRegisters));
  ir::VectorOp& op = vector.op;
  const RegisterGroup data = dataGroup(vector, instruction);
  if (isStore) {
    op.a = vector.source(data);
    op.groupBytes = data.registers() * lift.profile.vlen / 8;
  } else {
    vector.setResult(data);
  }
  vector.applyMask();
  if (!vector.isLegal()) return;

  op.bits = data.elementBits;
  op.fields = data.fields;
  op.addressing = instruction.addressing();
  op.stopsAtFault = instruction.is(MemoryInstruction::kFaultOnlyFirst);
  const Lifter::Address base = lift.address(lift.encoding.rs1());
  const Value stride = op.addressing == ir::Addressing::Strided ? lift.readX(lift.encoding.rs2()) : Value::None;
  const Value length = lengthOf(lift, op, instruction);
  const Value done = lift.vectorAccess(op, base, lift.access(op.data().bytes()), stride, length);
  if (op.stopsAtFault) lift.write(kVectorLengthSlot, done);
}

}  // namespace

Semantics bindVectorMemory(std::string_view name) {
  // Such as VLE8_V, VSSSEG2E16_V, VLUXEI32_V, VL2RE8_V, VS1R_V and VLM_V. No arithmetic instruction matches.
  constexpr std::string_view kForms[] = {"E", "M_", "SE", "SSEG", "UX", "OX", "1R", "2R", "4R", "8R"};
  if (!name.ends_with("_V") || !(name.starts_with("VL") || name.starts_with("VS"))) return {};
  const bool isAccess = std::ranges::any_of(kForms, [&](auto form) { return name.substr(2).starts_with(form); });
  return isAccess ? Semantics(liftAccess) : Semantics{};
}

}  // namespace stickler::isa::riscv
