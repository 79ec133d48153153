// The vendor extensions that clang uses unasked: Ventana's CondOps, and T-Head's Ba, Bb, Bs, CondMov, Mac, MemIdx,
// FMemIdx and MemPair.

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::InstructionClass, ir::Opcode, ir::Value, ir::Width;

/// An instruction with the meaning and the operands of a standard one.
struct Synonym {
  std::string_view name;
  std::string_view standard;
};

constexpr Synonym kSynonyms[] = {
    {"VT_MASKC", "CZERO_EQZ"}, {"VT_MASKCN", "CZERO_NEZ"}, {"TH_SRRI", "RORI"}, {"TH_SRRIW", "RORIW"},
    {"TH_FF1", "CLZ"},         {"TH_REV", "REV8_RV64"},    {"TH_TST", "BEXTI"},
};

/// The shift of an index or an offset.
uint64_t scaleOf(const Lifter& lift) { return bitField(lift.encoding.bits, 25, 2); }

Value addShifted(Lifter& lift, Value a, Value b) {
  return lift.apply(Opcode::Add, a, lift.apply(Opcode::ShiftLeft, b, scaleOf(lift)));
}

Value inverted(Lifter& lift, Value value) { return lift.apply(Opcode::Xor, value, UINT64_MAX); }

Value countLeadingOnes(Lifter& lift, Value a, Value /*b*/) {
  return lift.unary(Opcode::CountLeadingZeros, lift.profile.width, inverted(lift, a));
}

Value swapWordBytes(Lifter& lift, Value a, Value /*b*/) {
  return lift.signExtendWord(lift.unary(Opcode::SwapBytes, Width::Bits32, a));
}

Value markZeroBytes(Lifter& lift, Value a, Value /*b*/) { return inverted(lift, orCombine(lift, a)); }

template <Opcode Shift>
Value extractField(Lifter& lift, Value a, Value /*b*/) {
  const uint64_t above = lift.profile.xlen() - 1 - bitField(lift.encoding.bits, 26, 6);
  return lift.apply(Shift, lift.apply(Opcode::ShiftLeft, a, above), above + bitField(lift.encoding.bits, 20, 6));
}

Value moveIfZero(Lifter& lift, Value a, Value b) { return lift.select(b, lift.readX(lift.encoding.rd()), a); }
Value moveUnlessZero(Lifter& lift, Value a, Value b) { return lift.select(b, a, lift.readX(lift.encoding.rd())); }

template <Opcode Sum>
Value accumulate(Lifter& lift, Value a, Value b) {
  return lift.apply(Sum, lift.readX(lift.encoding.rd()), lift.apply(Opcode::Mul, a, b));
}

template <Opcode Sum>
Value accumulateWords(Lifter& lift, Value a, Value b) {
  return lift.signExtendWord(accumulate<Sum>(lift, a, b));
}

template <Opcode Sum>
Value accumulateHalves(Lifter& lift, Value a, Value b) {
  const Value first = lift.signExtend(lift.profile.width, a, 2);
  return accumulateWords<Sum>(lift, first, lift.signExtend(lift.profile.width, b, 2));
}

struct ComputeForm {
  std::string_view name;
  /// From rs1 and rs2.
  Value (*compute)(Lifter&, Value, Value);
  InstructionClass kind = InstructionClass::Alu;
};

constexpr ComputeForm kComputeForms[] = {
    {"TH_ADDSL", addShifted},
    {"TH_FF0", countLeadingOnes},
    {"TH_REVW", swapWordBytes},
    {"TH_TSTNBZ", markZeroBytes},
    {"TH_EXT", extractField<Opcode::ShiftRightSigned>},
    {"TH_EXTU", extractField<Opcode::ShiftRight>},
    {"TH_MVEQZ", moveIfZero},
    {"TH_MVNEZ", moveUnlessZero},
    {"TH_MULA", accumulate<Opcode::Add>, InstructionClass::Multiply},
    {"TH_MULS", accumulate<Opcode::Sub>, InstructionClass::Multiply},
    {"TH_MULAW", accumulateWords<Opcode::Add>, InstructionClass::Multiply},
    {"TH_MULSW", accumulateWords<Opcode::Sub>, InstructionClass::Multiply},
    {"TH_MULAH", accumulateHalves<Opcode::Add>, InstructionClass::Multiply},
    {"TH_MULSH", accumulateHalves<Opcode::Sub>, InstructionClass::Multiply},
};

void liftCompute(Lifter& lift, const ComputeForm& form, const Operands& /*operands*/) {
  lift.begin(form.kind, lift.profile.is64());
  const Value a = lift.readX(lift.encoding.rs1());
  lift.writeX(lift.encoding.rd(), form.compute(lift, a, lift.readX(lift.encoding.rs2())));
}

enum class TheadAddressing : uint8_t { Indexed, IndexedByWord, IncrementBefore, IncrementAfter, Pair };

/// A load or a store, as its name spells it: TH_LURBU, TH_FSRD, TH_LHUIA, TH_SDD.
struct TheadAccess {
  bool isFloat = false;
  bool isStore = false;
  bool isSigned = false;
  uint8_t size = 0;
  TheadAddressing addressing{};

  static std::optional<TheadAccess> parse(std::string_view name);
};

std::optional<TheadAccess> TheadAccess::parse(std::string_view name) {
  const auto take = [&](std::string_view prefix) {
    const bool found = name.starts_with(prefix);
    if (found) name.remove_prefix(prefix.size());
    return found;
  };
  if (!take("TH_")) return std::nullopt;
  TheadAccess transfer{.isFloat = take("F"), .isStore = take("S")};
  if (!transfer.isStore && !take("L")) return std::nullopt;
  std::optional<TheadAddressing> addressing;
  if (take("R")) addressing = TheadAddressing::Indexed;
  if (take("UR")) addressing = TheadAddressing::IndexedByWord;
  transfer.size = take("B") ? 1 : take("H") ? 2 : take("W") ? 4 : take("D") ? 8 : 0;
  transfer.isSigned = !take("U");
  if (take("IB")) addressing = TheadAddressing::IncrementBefore;
  if (take("IA")) addressing = TheadAddressing::IncrementAfter;
  if (take("D")) addressing = TheadAddressing::Pair;
  if (!addressing || transfer.size == 0 || !name.empty()) return std::nullopt;
  transfer.addressing = *addressing;
  return transfer;
}

ir::MemoryForm formOf(const Lifter& lift, const TheadAccess& transfer) {
  if (transfer.isStore || transfer.size == 8) return lift.access(transfer.size);
  if (transfer.isFloat) return lift.access(transfer.size, ir::Fill::Ones);
  return lift.access(transfer.size, transfer.isSigned ? lift.signFill(transfer.size) : ir::Fill::Zeros);
}

void liftPair(Lifter& lift, const TheadAccess& transfer) {
  const Encoding encoding = lift.encoding;
  lift.begin(transfer.isStore ? InstructionClass::Store : InstructionClass::Load, transfer.size == 8);
  const Lifter::Address address = lift.address(encoding.rs1(), static_cast<int64_t>(scaleOf(lift)) * 2 * transfer.size);
  (transfer.isStore ? liftStores : liftLoads)(lift, {encoding.rd(), encoding.rs2()}, address, formOf(lift, transfer));
}

void liftTransfer(Lifter& lift, const TheadAccess& transfer) {
  using enum TheadAddressing;
  if (transfer.addressing == Pair) return liftPair(lift, transfer);
  const Encoding encoding = lift.encoding;
  lift.begin(transfer.isStore ? InstructionClass::Store : InstructionClass::Load, transfer.size == 8);
  if (transfer.isFloat) lift.requireFpu(!transfer.isStore);

  const bool increments = transfer.addressing >= IncrementBefore;
  const Value base = lift.readX(encoding.rs1());
  const Value index = increments ? lift.word(signExtend(encoding.rs2(), 5)) : lift.readX(encoding.rs2());
  const Value sum = addShifted(lift, base, transfer.addressing == IndexedByWord ? lift.zeroExtendWord(index) : index);
  const Lifter::Address address{transfer.addressing == IncrementAfter ? base : sum, 0, lift.profile.width};
  if (transfer.isStore) {
    const Value data = transfer.isFloat ? lift.readF(encoding.rd()) : lift.readX(encoding.rd());
    lift.store(address, formOf(lift, transfer), data);
  } else {
    const Value data = lift.load(address, formOf(lift, transfer));
    transfer.isFloat ? lift.writeF(encoding.rd(), data) : lift.writeX(encoding.rd(), data);
  }
  if (increments) lift.writeX(encoding.rs1(), sum);
}

}  // namespace

Semantics bindVendor(std::string_view name) {
  const Synonym* synonym = std::ranges::find(kSynonyms, name, &Synonym::name);
  if (synonym != std::end(kSynonyms)) return bindOpcode(synonym->standard);
  if (const std::optional<TheadAccess> transfer = TheadAccess::parse(name)) {
    return [transfer](Lifter& lift, const Operands& /*operands*/) { liftTransfer(lift, *transfer); };
  }
  return bindForm(name, kComputeForms, liftCompute);
}

}  // namespace stickler::isa::riscv
