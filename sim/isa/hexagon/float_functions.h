#pragma once

#include "ir/float.h"

namespace stickler::isa::hexagon {

constexpr ir::FloatRules kFloatRules{.tinyBeforeRounding = true,
                                     .nanConvertsToAllOnes = true,
                                     .defaultSingleNan = UINT32_MAX,
                                     .defaultDoubleNan = UINT64_MAX};

/// The steps from which compilers build division, square root and double multiplication. The FloatFunctions take the
/// instruction's sources in order, but for an accumulator, which comes last.

ir::FloatResult approximateReciprocal(const ir::FloatOperands& operands, ir::Rounding rounding);
ir::FloatResult fixNumerator(const ir::FloatOperands& operands, ir::Rounding rounding);
ir::FloatResult fixDenominator(const ir::FloatOperands& operands, ir::Rounding rounding);
/// The power of two, as a signed byte, that undoes the fixing of a division's operands.
uint64_t quotientScale(uint64_t numerator, uint64_t denominator, uint64_t);

ir::FloatResult approximateInverseRoot(const ir::FloatOperands& operands, ir::Rounding rounding);
ir::FloatResult fixRadicand(const ir::FloatOperands& operands, ir::Rounding rounding);
uint64_t rootScale(uint64_t radicand, uint64_t, uint64_t);

/// `:lib`: rounds to nearest, raises nothing, and makes no infinity or NaN of its own.
ir::FloatResult multiplyAddQuietly(const ir::FloatOperands& operands, ir::Rounding rounding);
/// `:scale`: the power of two is a signed byte above the accumulator.
ir::FloatResult multiplyAddScaled(const ir::FloatOperands& operands, ir::Rounding rounding);

/// Rescales a double so that neither factor is subnormal, if their product can be more than tiny.
uint64_t fixFactor(uint64_t factor, uint64_t other, uint64_t);
/// Adds the product of two doubles' high words to the partial products, and rounds.
ir::FloatResult finishProduct(const ir::FloatOperands& operands, ir::Rounding rounding);

/// Unlike IEEE 754's, it finds any negative number invalid, even one that rounds to zero.
ir::FloatFunction unsignedConversion(ir::Format format, bool toPair, bool truncates);

}  // namespace stickler::isa::hexagon
