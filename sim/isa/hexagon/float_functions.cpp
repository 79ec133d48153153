#include "isa/hexagon/float_functions.h"

#include <bit>
#include <utility>

#include "ir/soft_float.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::FloatNumber;
using ir::FloatOperands;
using ir::FloatResult;
using ir::Format;
using ir::Rounding;
using FloatKind = FloatNumber::Kind;

constexpr uint64_t kOne = 0x3f800000, kSign = 0x80000000;
constexpr int kBias = 127;

ir::SoftFloat singles(Rounding rounding) { return {Format::Single, rounding, kFloatRules}; }
int biasedExponent(uint64_t single) { return static_cast<int>(bitField(single, 23, 8)); }
uint64_t makeSingle(uint64_t sign, int exponent, uint64_t fraction) {
  return sign | (static_cast<uint64_t>(exponent) & 0xff) << 23 | fraction;
}

FloatNumber scaled(FloatNumber number, int power) {
  number.exponent += power;
  return number;
}

/// A division's operands, moved to where the steps that follow can neither overflow nor lose bits.
struct Division {
  uint64_t numerator = 0;
  uint64_t denominator = kOne;
  /// Set if an operand is a zero, an infinity or a NaN, so that no estimate is needed.
  std::optional<uint64_t> reciprocal;
  int scale = 0;
  uint8_t flags = 0;
};

/// The powers of two for the numerator and the denominator.
std::pair<int, int> divisionScaling(int numerator, int denominator) {
  const int quotient = numerator - denominator + kBias;
  if (quotient <= 23) return {64, -64};
  if (quotient > 230) return {-32, 32};
  if (numerator <= 25) return {64, 64};
  if (denominator <= 1) return {32, 32};
  return denominator > 252 ? std::pair(-32, -32) : std::pair(0, 0);
}

Division prepareDivision(const FloatOperands& operands, Rounding rounding) {
  const ir::SoftFloat soft = singles(rounding);
  const FloatNumber n = soft.unpack(operands.a), d = soft.unpack(operands.b);
  const bool negative = n.negative != d.negative;
  if (n.isNan() || d.isNan() || (n.kind == d.kind && n.kind != FloatKind::Finite)) {
    const uint64_t nan = soft.defaultNan();
    return {nan, nan, nan, 0, soft.divide(n, d).flags};
  }
  if (d.isZero() || n.isInfinite()) return {soft.infinity(negative), kOne, kOne, 0, soft.divide(n, d).flags};
  if (d.isInfinite() || n.isZero()) return {soft.zero(negative), kOne, kOne};

  const auto [up, down] = divisionScaling(biasedExponent(operands.a), biasedExponent(operands.b));
  const FloatResult numerator = soft.round(scaled(n, up)), denominator = soft.round(scaled(d, down));
  return {numerator.value, denominator.value, std::nullopt, down - up,
          static_cast<uint8_t>(numerator.flags | denominator.flags)};
}

struct Root {
  uint64_t radicand = 0;
  std::optional<uint64_t> inverse;
  int scale = 0;
  uint8_t flags = 0;
};

Root prepareRoot(uint64_t bits) {
  const ir::SoftFloat soft = singles(Rounding::NearestEven);
  const FloatNumber x = soft.unpack(bits);
  if (x.isZero()) return {bits, kOne};
  if (x.isNan() || x.negative) return {soft.defaultNan(), soft.defaultNan(), 0, soft.squareRoot(x).flags};
  if (x.isInfinite()) return {soft.infinity(true), soft.infinity(true)};
  if (biasedExponent(bits) > 24) return {bits};
  return {soft.round(scaled(x, 64)).value, std::nullopt, -32};
}

/// The first eight fraction bits of the reciprocal of the middle of each 128th of [1, 2).
uint64_t reciprocalSeed(uint64_t index) {
  // These two lie within a thousandth of a tie, and the architecture has them rounded the other way.
  if (index == 112) return 17;
  if (index == 127) return 0;
  return (262144 / (257 + 2 * index) + 1) / 2 - 256;
}

/// Likewise for the inverse root, over 64ths of [2, 4) and then of [1, 2).
uint64_t inverseRootSeed(uint64_t index) {
  const uint64_t middle = (129 + 2 * (index % 64)) * (index < 64 ? 2 : 1);
  uint64_t seed = 256;
  while ((2 * seed + 1) * (2 * seed + 1) * middle <= uint64_t{1} << 27) ++seed;
  return seed - 256;
}

/// a * b + c, but a zero quotient keeps its sign when a zero correction is added to it.
FloatResult correct(const ir::SoftFloat& soft, const FloatNumber& a, const FloatNumber& b, const FloatNumber& c) {
  const FloatResult result = soft.multiplyAdd(a, b, c);
  const bool addsNothing = c.isZero() && (a.isZero() || b.isZero()) && result.value != soft.defaultNan();
  return addsNothing ? FloatResult{soft.zero(c.negative)} : result;
}

template <Format kFormat, unsigned kBits, bool kTruncates>
FloatResult toUnsigned(const FloatOperands& operands, Rounding rounding) {
  const ir::SoftFloat soft(kFormat, kTruncates ? Rounding::TowardZero : rounding, kFloatRules);
  const FloatNumber number = soft.unpack(operands.a);
  if (number.negative && number.kind == FloatKind::Finite) return {0, ir::kInvalid};
  return soft.toInteger(number, {kBits, false});
}

template <Format kFormat>
ir::FloatFunction unsignedConversionFrom(bool toPair, bool truncates) {
  if (toPair) return truncates ? toUnsigned<kFormat, 64, true> : toUnsigned<kFormat, 64, false>;
  return truncates ? toUnsigned<kFormat, 32, true> : toUnsigned<kFormat, 32, false>;
}

uint64_t doubleExponent(uint64_t bits) { return bitField(bits, 52, 11); }
bool isSubnormalDouble(uint64_t bits) { return doubleExponent(bits) == 0 && bits << 1 != 0; }
bool isLargeDouble(uint64_t bits) { return doubleExponent(bits) >= 512 && doubleExponent(bits) != 0x7ff; }

}  // namespace

FloatResult approximateReciprocal(const FloatOperands& operands, Rounding rounding) {
  const Division division = prepareDivision(operands, rounding);
  const uint64_t d = division.denominator;
  const uint64_t seed =
      makeSingle(d & kSign, 2 * kBias - 1 - biasedExponent(d), reciprocalSeed(bitField(d, 16, 7)) << 15 | 1);
  return {division.reciprocal.value_or(seed), division.flags};
}

FloatResult fixNumerator(const FloatOperands& operands, Rounding rounding) {
  const Division division = prepareDivision(operands, rounding);
  return {division.numerator, division.flags};
}

FloatResult fixDenominator(const FloatOperands& operands, Rounding rounding) {
  const Division division = prepareDivision(operands, rounding);
  return {division.denominator, division.flags};
}

uint64_t quotientScale(uint64_t numerator, uint64_t denominator, uint64_t) {
  return prepareDivision({numerator, denominator}, Rounding::NearestEven).scale;
}

FloatResult approximateInverseRoot(const FloatOperands& operands, Rounding) {
  const Root root = prepareRoot(operands.a);
  if (root.inverse) return {*root.inverse, root.flags};
  const int exponent = kBias - 1 - ((biasedExponent(root.radicand) - kBias) >> 1);
  return {makeSingle(0, exponent, inverseRootSeed(bitField(root.radicand, 17, 7)) << 15)};
}

FloatResult fixRadicand(const FloatOperands& operands, Rounding) {
  const Root root = prepareRoot(operands.a);
  return {root.radicand, root.flags};
}

uint64_t rootScale(uint64_t radicand, uint64_t, uint64_t) { return prepareRoot(radicand).scale; }

FloatResult multiplyAddQuietly(const FloatOperands& operands, Rounding) {
  const ir::SoftFloat soft = singles(Rounding::NearestEven);
  const FloatNumber a = soft.unpack(operands.a), b = soft.unpack(operands.b), c = soft.unpack(operands.c);
  const uint64_t result = correct(soft, a, b, c).value;
  if (!a.isInfinite() && !b.isInfinite() && !c.isInfinite())
    return {soft.unpack(result).isInfinite() ? result - 1 : result};
  const bool cancels =
      c.isInfinite() && result == soft.defaultNan() && soft.unpack(soft.multiply(a, b).value).isInfinite();
  return {cancels ? 0 : result};
}

FloatResult multiplyAddScaled(const FloatOperands& operands, Rounding rounding) {
  const ir::SoftFloat soft = singles(rounding);
  const int power = static_cast<int>(signExtend(operands.c >> 32, 8));
  const FloatNumber a = soft.unpack(operands.a), b = soft.unpack(operands.b), c = soft.unpack(operands.c);
  return correct(soft, scaled(a, power), b, scaled(c, power));
}

uint64_t fixFactor(uint64_t factor, uint64_t other, uint64_t) {
  if (isSubnormalDouble(other) && isLargeDouble(factor)) return factor - (uint64_t{52} << 52);
  if (!isSubnormalDouble(factor) || !isLargeDouble(other)) return factor;
  const ir::SoftFloat soft(Format::Double, Rounding::NearestEven, kFloatRules);
  return soft.round(scaled(soft.unpack(factor), 52)).value;
}

FloatResult finishProduct(const FloatOperands& operands, Rounding rounding) {
  const ir::SoftFloat soft(Format::Double, rounding, kFloatRules);
  const FloatNumber a = soft.unpack(operands.a), b = soft.unpack(operands.b);
  if (a.kind != FloatKind::Finite || b.kind != FloatKind::Finite) return soft.multiply(a, b);
  const bool negative = a.negative != b.negative;
  if (isSubnormalDouble(operands.a) || isSubnormalDouble(operands.b)) {
    return soft.round({FloatKind::Finite, negative, 4 * soft.minExponent(), UINT64_MAX});
  }
  // Bit 0 of the partial products is sticky, and bit 1 is worth 2^32 units of the significands' product.
  const __uint128_t sum = (__uint128_t{a.significand >> 43} * (b.significand >> 43) << 33) + operands.c;
  const int excess = 64 - std::countl_zero(static_cast<uint64_t>(sum >> 64));
  const bool isInexact = (sum & lowMask(excess)) != 0;
  return soft.round({FloatKind::Finite, negative, a.exponent + b.exponent + excess - 10,
                     static_cast<uint64_t>(sum >> excess) | (isInexact ? 1 : 0)});
}

ir::FloatFunction unsignedConversion(Format format, bool toPair, bool truncates) {
  return format == Format::Single ? unsignedConversionFrom<Format::Single>(toPair, truncates)
                                  : unsignedConversionFrom<Format::Double>(toPair, truncates);
}

}  // namespace stickler::isa::hexagon
