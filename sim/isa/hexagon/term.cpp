#include "isa/hexagon/term.h"

#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::Opcode;
using ir::Width;

Width widerOf(Term a, Term b) { return std::max(a.width(), b.width()); }

}  // namespace

Term Term::constant(uint64_t number) const {
  return {*builder_, builder_->constant(zeroExtend(number, bits())), width_};
}

Term apply(Opcode opcode, Term a, Argument b) {
  const Term right = b.beside(a);
  const bool shifts = ir::isShift(opcode);
  const Width width = shifts ? a.width() : widerOf(a, right);
  // The builder cannot know that a term's upper half is already clear.
  const bool keepsOperand = (shifts || opcode == Opcode::Add) && a.builder().constantOf(right.value()) == 0;
  return {a.builder(), keepsOperand ? a.value() : a.builder().binary(opcode, width, a.value(), right.value()), width};
}

Term apply(Opcode opcode, Term a) { return {a.builder(), a.builder().unary(opcode, a.width(), a.value()), a.width()}; }

Term call(ir::PureFunction function, Term a, std::optional<Term> b, std::optional<Term> c) {
  return {a.builder(), a.builder().call(function, a.value(), valueOrNone(b), valueOrNone(c)), Width::Bits64};
}

Term shiftEitherWay(Term wideValue, Term amount, bool left, bool isSigned) {
  const Opcode right = isSigned ? Opcode::ShiftRightSigned : Opcode::ShiftRight;
  const Opcode forward = left ? Opcode::ShiftLeft : right;
  const Opcode backward = left ? right : Opcode::ShiftLeft;
  // In two steps, because -64 must shift everything out.
  const Term shiftedBack = apply(backward, apply(backward, wideValue, ~amount), 1);
  return select(amount & 64, shiftedBack, apply(forward, wideValue, amount));
}

Term compare(ir::Condition condition, Term a, Argument b) {
  const Term right = b.beside(a);
  return {a.builder(), a.builder().compare(condition, widerOf(a, right), a.value(), right.value()), Width::Bits32};
}

Term select(Term condition, Term ifTrue, Argument ifFalse) {
  const Term other = ifFalse.beside(ifTrue);
  ir::Builder& builder = ifTrue.builder();
  return {builder, builder.select(condition.value(), ifTrue.value(), other.value()), widerOf(ifTrue, other)};
}

Term low(Term a) {
  if (a.width() == Width::Bits32) return a;
  ir::Builder& builder = a.builder();
  return {builder, builder.binary(Opcode::Add, Width::Bits32, a.value(), builder.constant(0)), Width::Bits32};
}

Term signExtended(Term a, uint8_t bytes) {
  return {a.builder(), a.builder().signExtend(a.width(), a.value(), bytes), a.width()};
}

Term reversedBits(Term a) {
  Term reversed = apply(Opcode::SwapBytes, a);
  for (const unsigned step : {4, 2, 1}) {
    const uint64_t lowerOfEach = UINT64_MAX / ((1U << step) + 1);
    reversed = (reversed & lowerOfEach) << step | (reversed >> step & lowerOfEach);
  }
  return reversed;
}

Term signedWide(Term a) { return a.width() == Width::Bits64 ? a : signExtended(wide(a), 4); }

Term lane(Term packed, Lane type, unsigned index) {
  if (type.bits == 64) return packed;
  const Term shifted = wide(packed) >> (index * type.bits);
  if (type.isSigned) return signExtended(shifted, static_cast<uint8_t>(type.bits / 8));
  if ((index + 1) * type.bits == packed.bits()) return shifted;
  return type.bits == 32 ? wide(low(shifted)) : shifted & lowMask(type.bits);
}

Term pack(unsigned laneBits, unsigned count, const std::function<Term(unsigned index)>& element) {
  const auto placed = [&](unsigned index) {
    return lane(wide(element(index)), {laneBits, false}, 0) << (index * laneBits);
  };
  Term packed = placed(0);
  for (unsigned index = 1; index < count; ++index) packed = packed | placed(index);
  return packed;
}

}  // namespace stickler::isa::hexagon
