#include "ir/float.h"

#include "ir/soft_float.h"

namespace stickler::ir {
namespace {

using Kind = FloatNumber::Kind;

constexpr uint64_t kBox = 0xffff'ffff'0000'0000;
constexpr IntegerType kInt32{32, true}, kUint32{32, false}, kInt64{64, true}, kUint64{64, false};

uint64_t unboxed(uint64_t bits, Format format, const FloatRules& rules) {
  if (format == Format::Double) return bits;
  return rules.boxesSingles && bits < kBox ? rules.defaultSingleNan : bits & ~kBox;
}

bool givesInteger(FloatOp op) {
  return (op >= FloatOp::Equal && op <= FloatOp::Classify) || (op >= FloatOp::ToInt32 && op <= FloatOp::ToUint64);
}

struct Operand {
  uint64_t bits = 0;
  FloatNumber number;
};

/// Orders all numbers, with -0 below +0.
bool precedes(const Operand& a, const Operand& b) {
  if (a.number.negative != b.number.negative) return a.number.negative;
  return a.number.negative ? a.bits > b.bits : a.bits < b.bits;
}

uint8_t invalidIfSignalling(const Operand& a, const Operand& b) {
  return a.number.kind == Kind::SignallingNan || b.number.kind == Kind::SignallingNan ? kInvalid : 0;
}

FloatResult extreme(const SoftFloat& soft, FloatOp op, const Operand& a, const Operand& b) {
  const uint8_t flags = invalidIfSignalling(a, b);
  if (a.number.isNan()) return {b.number.isNan() ? soft.defaultNan() : b.bits, flags};
  return {b.number.isNan() || precedes(a, b) == (op == FloatOp::Min) ? a.bits : b.bits, flags};
}

FloatResult compare(FloatOp op, const Operand& a, const Operand& b) {
  if (a.number.isNan() || b.number.isNan()) {
    const bool signals = op == FloatOp::Less || op == FloatOp::LessEqual;
    return {op == FloatOp::Unordered, signals ? uint8_t{kInvalid} : invalidIfSignalling(a, b)};
  }
  const bool equal = a.bits == b.bits || (a.number.isZero() && b.number.isZero());
  switch (op) {
    case FloatOp::Equal: return {equal};
    case FloatOp::Less:
    case FloatOp::QuietLess: return {!equal && precedes(a, b)};
    case FloatOp::LessEqual:
    case FloatOp::QuietLessEqual: return {equal || precedes(a, b)};
    default: return {};
  }
}

uint64_t classify(const SoftFloat& soft, const FloatNumber& a) {
  if (a.isNan()) return a.kind == Kind::SignallingNan ? 1U << 8 : 1U << 9;
  const unsigned stepsFromZero = a.isZero() ? 0 : a.isInfinite() ? 3 : a.exponent < soft.minExponent() ? 1 : 2;
  return 1U << (a.negative ? 3 - stepsFromZero : 4 + stepsFromZero);
}

FloatResult evaluateUnboxed(FloatOp op, Format format, const FloatOperands& operands, Rounding rounding,
                            const FloatRules& rules) {
  const SoftFloat soft(format, rounding, rules);
  const uint64_t a = unboxed(operands.a, format, rules);
  const uint64_t b = unboxed(operands.b, format, rules);
  const FloatNumber x = soft.unpack(a);
  const auto y = [&] { return soft.unpack(b); };
  const auto z = [&] { return soft.unpack(unboxed(operands.c, format, rules)); };
  const uint64_t sign = soft.signBit();

  switch (op) {
    case FloatOp::Add: return soft.add(x, y());
    case FloatOp::Sub: return soft.add(x, -y());
    case FloatOp::Mul: return soft.multiply(x, y());
    case FloatOp::Div: return soft.divide(x, y());
    case FloatOp::Sqrt: return soft.squareRoot(x);
    case FloatOp::MulAdd: return soft.multiplyAdd(x, y(), z());
    case FloatOp::MulSub: return soft.multiplyAdd(x, y(), -z());
    case FloatOp::NegatedMulAdd: return soft.multiplyAdd(-x, y(), z());
    case FloatOp::NegatedMulSub: return soft.multiplyAdd(-x, y(), -z());
    case FloatOp::Min:
    case FloatOp::Max: return extreme(soft, op, {a, x}, {b, y()});
    case FloatOp::CopySign: return {(a & ~sign) | (b & sign)};
    case FloatOp::CopyNegatedSign: return {(a & ~sign) | (~b & sign)};
    case FloatOp::XorSign: return {a ^ (b & sign)};
    case FloatOp::Equal:
    case FloatOp::Less:
    case FloatOp::LessEqual:
    case FloatOp::QuietLess:
    case FloatOp::QuietLessEqual:
    case FloatOp::Unordered: return compare(op, {a, x}, {b, y()});
    case FloatOp::Classify: return {classify(soft, x)};
    case FloatOp::Convert: {
      const Format other = format == Format::Single ? Format::Double : Format::Single;
      return soft.round(SoftFloat(other, rounding, rules).unpack(unboxed(operands.a, other, rules)));
    }
    case FloatOp::FromInt32: return soft.fromInteger(operands.a, kInt32);
    case FloatOp::FromUint32: return soft.fromInteger(operands.a, kUint32);
    case FloatOp::FromInt64: return soft.fromInteger(operands.a, kInt64);
    case FloatOp::FromUint64: return soft.fromInteger(operands.a, kUint64);
    case FloatOp::ToInt32: return soft.toInteger(x, kInt32);
    case FloatOp::ToUint32: return soft.toInteger(x, kUint32);
    case FloatOp::ToInt64: return soft.toInteger(x, kInt64);
    case FloatOp::ToUint64: return soft.toInteger(x, kUint64);
    case FloatOp::Custom: break;
  }
  __builtin_unreachable();
}

}  // namespace

FloatResult evaluate(FloatOp op, Format format, const FloatOperands& operands, Rounding rounding,
                     const FloatRules& rules) {
  FloatResult result = evaluateUnboxed(op, format, operands, rounding, rules);
  if (format == Format::Single && rules.boxesSingles && !givesInteger(op)) result.value |= kBox;
  return result;
}

}  // namespace stickler::ir
