#include "ir/soft_float.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <cfenv>
#include <cmath>

#include "edge_values.h"

namespace stickler::test {
namespace {

using ir::FloatOp, ir::FloatResult, ir::Format, ir::Rounding;

constexpr ir::FloatRules kRules{.defaultSingleNan = 0x7fc00000, .defaultDoubleNan = 0x7ff8000000000000};

FloatResult single(FloatOp op, Rounding rounding, ir::FloatOperands operands, const ir::FloatRules& rules = kRules) {
  return ir::evaluate(op, Format::Single, operands, rounding, rules);
}

// Other hosts differ in when a result counts as tiny.
#ifdef __x86_64__
template <typename Real, typename Bits>
FloatResult onHost(FloatOp op, const ir::FloatOperands& operands, int hostRounding) {
  const auto real = [](uint64_t bits) { return std::bit_cast<Real>(static_cast<Bits>(bits)); };
  const volatile Real a = real(operands.a), b = real(operands.b), c = real(operands.c);
  volatile Real result = 0;
  std::fesetround(hostRounding);
  std::feclearexcept(FE_ALL_EXCEPT);
  switch (op) {
    case FloatOp::Add: result = a + b; break;
    case FloatOp::Sub: result = a - b; break;
    case FloatOp::Mul: result = a * b; break;
    case FloatOp::Div: result = a / b; break;
    case FloatOp::Sqrt: result = std::sqrt(a); break;
    case FloatOp::MulAdd: result = std::fma(a, b, c); break;
    default: result = static_cast<Real>(static_cast<int64_t>(operands.a));
  }
  uint8_t flags = 0, flag = ir::kInexact;
  for (const int exception : {FE_INEXACT, FE_UNDERFLOW, FE_OVERFLOW, FE_DIVBYZERO, FE_INVALID}) {
    if (std::fetestexcept(exception) != 0) flags |= flag;
    flag <<= 1;
  }
  std::fesetround(FE_TONEAREST);
  const uint64_t nan = sizeof(Real) == 4 ? kRules.defaultSingleNan : kRules.defaultDoubleNan;
  return {std::isnan(result) ? nan : std::bit_cast<Bits>(Real{result}), flags};
}

TEST_CASE("soft float gives the host FPU's results and flags") {
  constexpr std::array kHostModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  constexpr std::array kOps{FloatOp::Add,  FloatOp::Sub,    FloatOp::Mul,      FloatOp::Div,
                            FloatOp::Sqrt, FloatOp::MulAdd, FloatOp::FromInt64};
  Dice dice(1);
  int differences = 0;
  for (int round = 0; round < 500'000 && differences < 10; ++round) {
    const auto format = static_cast<Format>(round % 2);
    const auto rounding = static_cast<Rounding>(dice.below(kHostModes.size()));
    const FloatOp op = dice.pick(kOps);
    ir::FloatOperands operands{dice.floating(format), dice.floating(format), dice.floating(format)};
    const ir::SoftFloat soft(format, rounding, kRules);
    // An addend close to the negated product cancels most of it.
    if (dice.oneIn(3)) operands.c = soft.multiply(-soft.unpack(operands.a), soft.unpack(operands.b)).value ^ round % 3;
    // IEEE 754 leaves it open whether zero times infinity plus a quiet NaN is invalid.
    if (op == FloatOp::MulAdd && soft.unpack(operands.c).isNan()) continue;

    const int mode = kHostModes[raw(rounding)];
    const FloatResult expected = format == Format::Single ? onHost<float, uint32_t>(op, operands, mode)
                                                          : onHost<double, uint64_t>(op, operands, mode);
    const FloatResult actual = ir::evaluate(op, format, operands, rounding, kRules);
    if (actual == expected) continue;
    ++differences;
    MESSAGE(fmt::format("op {} in mode {} of {:#x}, {:#x}, {:#x} gives {:#x} with flags {}, not {:#x} with {}", raw(op),
                        raw(rounding), operands.a, operands.b, operands.c, actual.value, actual.flags, expected.value,
                        expected.flags));
  }
  CHECK(differences == 0);
}
#endif

TEST_CASE("ties round away from zero in the fifth mode") {
  CHECK(single(FloatOp::Add, Rounding::NearestAway, {0x3f800000, 0x33800000}) == FloatResult{0x3f800001, ir::kInexact});
  CHECK(single(FloatOp::ToInt32, Rounding::NearestAway, {0xc0200000}) == FloatResult{0xfffffffd, ir::kInexact});
}

TEST_CASE("the rules say when a result is tiny and what a NaN converts to") {
  ir::FloatRules others = kRules;
  others.tinyBeforeRounding = others.nanConvertsToAllOnes = true;
  const ir::FloatOperands roundsUpToNormal{0x007fffff, 0x3f800001};
  CHECK(single(FloatOp::Mul, {}, roundsUpToNormal) == FloatResult{0x00800000, ir::kInexact});
  CHECK(single(FloatOp::Mul, {}, roundsUpToNormal, others) == FloatResult{0x00800000, ir::kInexact | ir::kUnderflow});
  CHECK(single(FloatOp::ToInt32, {}, {0x7fc00000}) == FloatResult{0x7fffffff, ir::kInvalid});
  CHECK(single(FloatOp::ToInt32, {}, {0x7fc00000}, others) == FloatResult{0xffffffff, ir::kInvalid});
}

TEST_CASE("quiet comparisons signal only for a signalling NaN") {
  CHECK(single(FloatOp::QuietLess, {}, {0x7fc00000, 0}) == FloatResult{0, 0});
  CHECK(single(FloatOp::QuietLessEqual, {}, {0, 0x80000000}) == FloatResult{1, 0});
  CHECK(single(FloatOp::Unordered, {}, {0x7f800001, 0}) == FloatResult{1, ir::kInvalid});
}

}  // namespace
}  // namespace stickler::test
