#pragma once

#include <concepts>
#include <functional>
#include <optional>

#include "ir/builder.h"

namespace stickler::isa::hexagon {

/// An IR value that can be used in expressions, so that an instruction reads like its line in the manual.
/// A 32-bit term is always zero-extended. An operation is as wide as its wider operand, and a shift as its first.
class Term {
 public:
  Term(ir::Builder& builder, ir::Value value, ir::Width width) : builder_(&builder), value_(value), width_(width) {}

  ir::Builder& builder() const { return *builder_; }
  ir::Value value() const { return value_; }
  ir::Width width() const { return width_; }
  unsigned bits() const { return ir::bitsOf(width_); }
  /// A constant of the same width.
  Term constant(uint64_t number) const;

 private:
  ir::Builder* builder_;
  ir::Value value_;
  ir::Width width_;
};

inline ir::Value valueOrNone(std::optional<Term> term) { return term ? term->value() : ir::Value::None; }

/// A term, or a number that takes the width of the term beside it.
class Argument {
 public:
  Argument(Term term) : term_(term) {}
  template <std::integral Integer>
  Argument(Integer number) : number_(static_cast<uint64_t>(number)) {}

  Term beside(Term other) const { return term_ ? *term_ : other.constant(number_); }

 private:
  std::optional<Term> term_;
  uint64_t number_ = 0;
};

Term apply(ir::Opcode opcode, Term a, Argument b);
Term apply(ir::Opcode opcode, Term a);
/// The result has 64 bits.
Term call(ir::PureFunction function, Term a, std::optional<Term> b = {}, std::optional<Term> c = {});

inline Term operator+(Term a, Argument b) { return apply(ir::Opcode::Add, a, b); }
inline Term operator-(Term a, Argument b) { return apply(ir::Opcode::Sub, a, b); }
inline Term operator*(Term a, Argument b) { return apply(ir::Opcode::Mul, a, b); }
inline Term operator&(Term a, Argument b) { return apply(ir::Opcode::And, a, b); }
inline Term operator|(Term a, Argument b) { return apply(ir::Opcode::Or, a, b); }
inline Term operator^(Term a, Argument b) { return apply(ir::Opcode::Xor, a, b); }
inline Term operator~(Term a) { return a ^ -1; }
inline Term operator-(Term a) { return a.constant(0) - a; }
/// Amounts are taken modulo the width.
inline Term operator<<(Term a, Argument b) { return apply(ir::Opcode::ShiftLeft, a, b); }
inline Term operator>>(Term a, Argument b) { return apply(ir::Opcode::ShiftRight, a, b); }
inline Term shiftRightSigned(Term a, Argument b) { return apply(ir::Opcode::ShiftRightSigned, a, b); }
/// Shifts by a signed 7-bit amount, the other way if that is negative. Bits that leave the 64 are lost.
Term shiftEitherWay(Term wideValue, Term amount, bool left, bool isSigned);

/// Comparisons give 0 or 1.
Term compare(ir::Condition condition, Term a, Argument b);
inline Term equal(Term a, Argument b) { return compare(ir::Condition::Equal, a, b); }
inline Term differ(Term a, Argument b) { return compare(ir::Condition::NotEqual, a, b); }
inline Term less(Term a, Argument b) { return compare(ir::Condition::Less, a, b); }
inline Term below(Term a, Argument b) { return compare(ir::Condition::LessUnsigned, a, b); }
/// A condition holds if it is not zero.
Term select(Term condition, Term ifTrue, Argument ifFalse);
inline Term minimum(Term a, Argument b) { return select(less(a, b), a, b); }
inline Term maximum(Term a, Term b) { return select(less(a, b), b, a); }
inline Term absolute(Term a) { return select(less(a, 0), -a, a); }

Term low(Term a);
inline Term high(Term pair) { return {pair.builder(), (pair >> 32).value(), ir::Width::Bits32}; }
inline Term wide(Term a) { return {a.builder(), a.value(), ir::Width::Bits64}; }
Term signedWide(Term a);
inline Term join(Term highHalf, Term lowHalf) { return wide(highHalf) << 32 | lowHalf; }
/// Extends the sign of the low bytes to the term's width.
Term signExtended(Term a, uint8_t bytes);
Term reversedBits(Term a);
/// As many ones as `count` says, which is below 64.
inline Term onesMask(Term count) { return (wide(count).constant(1) << count) - 1; }

/// The type of the elements that a SIMD instruction sees in a register.
struct Lane {
  unsigned bits = 0;
  bool isSigned = false;
};
constexpr Lane kByte{8, true}, kHalf{16, true}, kWord{32, true};
constexpr Lane kUnsignedByte{8, false}, kUnsignedHalf{16, false}, kUnsignedWord{32, false};

/// One element, extended to 64 bits.
Term lane(Term packed, Lane type, unsigned index);
/// Packs the low bits of each element into 64.
Term pack(unsigned laneBits, unsigned count, const std::function<Term(unsigned index)>& element);

}  // namespace stickler::isa::hexagon
