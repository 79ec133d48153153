// Integer, fixed-point and mask operations on AVX-512. What the host lacks at one width is done at a wider one.

#include "engine/x64/vector_code.h"

namespace stickler::engine::x64 {
namespace {

namespace Inst = x86::Inst;
using namespace asmjit::x86::regs;
using enum ir::VectorFunction;
using Step = VectorCode::Step;
using x86::Vec;

constexpr LaneForms kAdd = {Inst::kIdVpaddb, Inst::kIdVpaddw, Inst::kIdVpaddd, Inst::kIdVpaddq};
constexpr LaneForms kSub = {Inst::kIdVpsubb, Inst::kIdVpsubw, Inst::kIdVpsubd, Inst::kIdVpsubq};
constexpr LaneForms kMul = {0, Inst::kIdVpmullw, Inst::kIdVpmulld, Inst::kIdVpmullq};
constexpr LaneForms kMin = {Inst::kIdVpminsb, Inst::kIdVpminsw, Inst::kIdVpminsd, Inst::kIdVpminsq};
constexpr LaneForms kMax = {Inst::kIdVpmaxsb, Inst::kIdVpmaxsw, Inst::kIdVpmaxsd, Inst::kIdVpmaxsq};
constexpr LaneForms kMinUnsigned = {Inst::kIdVpminub, Inst::kIdVpminuw, Inst::kIdVpminud, Inst::kIdVpminuq};
constexpr LaneForms kMaxUnsigned = {Inst::kIdVpmaxub, Inst::kIdVpmaxuw, Inst::kIdVpmaxud, Inst::kIdVpmaxuq};
constexpr LaneForms kShiftLeft = {0, Inst::kIdVpsllvw, Inst::kIdVpsllvd, Inst::kIdVpsllvq};
constexpr LaneForms kShiftRight = {0, Inst::kIdVpsrlvw, Inst::kIdVpsrlvd, Inst::kIdVpsrlvq};
constexpr LaneForms kShiftRightSigned = {0, Inst::kIdVpsravw, Inst::kIdVpsravd, Inst::kIdVpsravq};
constexpr LaneForms kRotateLeft = {0, 0, Inst::kIdVprolvd, Inst::kIdVprolvq};
constexpr LaneForms kRotateRight = {0, 0, Inst::kIdVprorvd, Inst::kIdVprorvq};
constexpr LaneForms kLeadingZeros = {0, 0, Inst::kIdVplzcntd, Inst::kIdVplzcntq};
constexpr LaneForms kCountOnes = {Inst::kIdVpopcntb, Inst::kIdVpopcntw, Inst::kIdVpopcntd, Inst::kIdVpopcntq};
constexpr LaneForms kCompare = {Inst::kIdVpcmpb, Inst::kIdVpcmpw, Inst::kIdVpcmpd, Inst::kIdVpcmpq};
constexpr LaneForms kBlend = {Inst::kIdVpblendmb, Inst::kIdVpblendmw, Inst::kIdVpblendmd, Inst::kIdVpblendmq};
constexpr LaneForms kSaturatingAdd = {Inst::kIdVpaddsb, Inst::kIdVpaddsw};
constexpr LaneForms kSaturatingSub = {Inst::kIdVpsubsb, Inst::kIdVpsubsw};
constexpr LaneForms kSaturatingAddUnsigned = {Inst::kIdVpaddusb, Inst::kIdVpaddusw};
constexpr LaneForms kSaturatingSubUnsigned = {Inst::kIdVpsubusb, Inst::kIdVpsubusw};

/// The host's predicates. Adding kNegated inverts one.
constexpr unsigned kLanesEqual = 0, kLanesLess = 1, kNegated = 4;

asmjit::InstId instructionFor(const ir::VectorOp& vector, unsigned bits) {
  return binaryInstruction(vector.function, vector.a.isSigned(), bits);
}

/// The width at which the host does the function, or more than 64 if it does not.
unsigned hostBits(const ir::VectorOp& vector) {
  const unsigned bits = vector.bits;
  switch (vector.function) {
    case ShiftLeft:
    case ShiftRight:
    case RotateLeft:
    case RotateRight:
    case Mul:
    case MulAdd:
    case MulSubFrom:
    case AveragingAdd:
    case AveragingSub:
    case RoundingShift: return std::max(bits, 16U);
    case CountLeadingZeros: return std::max(bits, 32U);
    case MulHigh: return std::min(2 * bits, 64U);
    case Div:
    case Rem: return std::clamp(2 * bits, 32U, 64U);
    case FractionalMul: return 2 * bits;
    default: return bits;
  }
}

/// Emits the function for one step.
class IntegerStep {
 public:
  IntegerStep(VectorCode& emitter, const Step& step)
      : v_(emitter), code_(emitter.code), vector_(emitter.vector), step_(step) {}

  Vec emit() {
    if (const asmjit::InstId instruction = instructionFor(vector_, step_.bits)) return binary(instruction);
    switch (vector_.function) {
      case AndNot: return v_.apply(Inst::kIdVpandnd, b(), a());
      case ShiftLeft: return apply(kShiftLeft, a(), amount());
      case ShiftRight: return shiftRight(a(), amount());
      case RotateLeft:
      case RotateRight: return rotate();
      case MulHigh: return vector_.bits == 64 ? highProduct() : apply(kShiftRight, product(), splat(vector_.bits));
      case MulAdd: return apply(kAdd, c(), product());
      case MulSubFrom: return apply(kSub, c(), product());
      case Div:
      case Rem: return vector_.bits == 64 ? divideDoublewords() : divide();
      case AddWithCarry:
      case SubWithBorrow: return sumWithCarry();
      case CountLeadingZeros: return apply(kSub, apply(kLeadingZeros, a()), splat(step_.bits - vector_.bits));
      case CountTrailingZeros: return trailingZeros(a());
      case CountOnes: return apply(kCountOnes, a());
      case ReverseBits: return swapBytes(reverseBitsInBytes(a()));
      case ReverseBitsInBytes: return reverseBitsInBytes(a());
      case SwapBytes: return swapBytes(a());
      case Select: return select();
      case Index: return load(v_.constant(step_.bits, [&](unsigned lane) { return step_.first + lane; }));
      case SaturatingAdd:
      case SaturatingSub: return saturatingSum();
      case AveragingAdd:
      case AveragingSub: return average();
      case FractionalMul: return saturate(shiftRounding(product(), load(splat(vector_.bits - 1U))));
      case RoundingShift: return roundingShift();
      default: return a();
    }
  }

 private:
  Vec a() { return v_.load(vector_.a, step_); }
  Vec b() { return v_.load(vector_.b, step_); }
  Vec c() { return v_.load(vector_.c, step_); }
  Vec load(const x86::Mem& constant) { return v_.loadBytes(constant, step_.bytesAt(step_.bits)); }
  x86::Mem splat(uint64_t value) const { return v_.splat(step_.bits, value); }
  template <typename... Operands>
  Vec apply(const LaneForms& forms, const Vec& first, const Operands&... others) {
    return v_.apply(formFor(forms, step_.bits), first, others...);
  }
  Vec binary(asmjit::InstId instruction) { return v_.apply(instruction, a(), b()); }
  Vec product() { return binary(formFor(kMul, step_.bits)); }

  std::optional<uint64_t> constantAmount() const {
    const std::optional<uint64_t> known = vector_.b.isScalar() ? v_.constantScalar() : std::nullopt;
    return known ? std::optional(*known % vector_.bits) : std::nullopt;
  }
  Vec amount() {
    if (const std::optional<uint64_t> known = constantAmount()) return load(splat(*known));
    return v_.apply(Inst::kIdVpandd, b(), splat(vector_.bits - 1U));
  }
  Vec shiftRight(const Vec& value, const Vec& count) {
    return apply(vector_.a.isSigned() ? kShiftRightSigned : kShiftRight, value, count);
  }

  Vec rotate() {
    const bool left = vector_.function == RotateLeft;
    if (step_.bits >= 32) return apply(left ? kRotateLeft : kRotateRight, a(), b());
    const Vec value = a();
    const Vec count = amount();
    const Vec rest = apply(kSub, load(splat(vector_.bits)), count);
    return v_.apply(Inst::kIdVpord, apply(kShiftLeft, value, left ? count : rest),
                    apply(kShiftRight, value, left ? rest : count));
  }

  /// From four products of halves. A negative operand has added the other to the unsigned result.
  Vec highProduct() {
    const Vec x = a();
    const Vec y = b();
    const auto upper = [&](const Vec& value) { return v_.apply(Inst::kIdVpsrlq, value, 32); };
    const Vec xUpper = upper(x);
    const Vec yUpper = upper(y);
    const Vec sum = v_.apply(Inst::kIdVpmuludq, x, y);
    const Vec middle = v_.apply(Inst::kIdVpmuludq, xUpper, y);
    const Vec other = v_.apply(Inst::kIdVpmuludq, x, yUpper);
    code_.vpsrlq(sum, sum, 32);
    code_.vpaddq(middle, middle, sum);
    code_.vpandq(sum, middle, splat(UINT32_MAX));
    code_.vpaddq(other, other, sum);
    code_.vpmuludq(sum, xUpper, yUpper);
    for (const Vec& carry : {middle, other}) {
      code_.vpsrlq(carry, carry, 32);
      code_.vpaddq(sum, sum, carry);
    }
    for (const auto& [isSigned, value, factor] :
         {std::tuple(vector_.a.isSigned(), x, y), {vector_.b.isSigned(), y, x}}) {
      if (!isSigned) continue;
      code_.vpmovq2m(k2, value);
      code_.k(k2).vpsubq(sum, sum, factor);
    }
    return sum;
  }

  /// In floating point, where the operands are exact. Only a whole register can be told to raise no flag.
  Vec divide() {
    const bool isDouble = step_.bits == 64;
    const Vec x = a();
    const Vec y = b();
    const Vec quotient = v_.temporary(step_);
    const Vec divisor = v_.temporary(step_);
    for (const auto& [to, from] : {std::pair(quotient, x), {divisor, y}}) {
      code_.rz_sae().emit(isDouble ? Inst::kIdVcvtqq2pd : Inst::kIdVcvtdq2ps, to.zmm(), from.zmm());
    }
    code_.rz_sae().emit(isDouble ? Inst::kIdVdivpd : Inst::kIdVdivps, quotient.zmm(), quotient.zmm(), divisor.zmm());
    code_.rz_sae().emit(isDouble ? Inst::kIdVcvtpd2qq : Inst::kIdVcvtps2dq, quotient.zmm(), quotient.zmm());
    return vector_.function == Rem ? apply(kSub, x, apply(kMul, quotient, y)) : allOnesWhereZero(y, quotient);
  }

  /// Each rounding errs toward a smaller quotient. The first estimate is right to 50 bits, and the second, of what is
  /// left, falls short by one at most.
  Vec divideDoublewords() {
    const bool isSigned = vector_.a.isSigned();
    const Vec x = a();
    const Vec y = b();
    const Vec rest = v_.apply(isSigned ? Inst::kIdVpabsq : Inst::kIdVmovdqa64, x);
    const Vec divisor = isSigned ? v_.apply(Inst::kIdVpabsq, y) : y;
    const Vec quotient = load(splat(0));
    const Vec reciprocal = v_.loadBytes(splat(std::bit_cast<uint64_t>(1.0)), 64);
    const Vec estimate = v_.temporary(step_);
    code_.ru_sae().vcvtuqq2pd(estimate.zmm(), divisor.zmm());
    code_.rz_sae().vdivpd(reciprocal, reciprocal, estimate.zmm());
    for (int pass = 0; pass < 2; ++pass) {
      code_.rz_sae().vcvtuqq2pd(estimate.zmm(), rest.zmm());
      code_.rz_sae().vmulpd(estimate.zmm(), estimate.zmm(), reciprocal);
      code_.rz_sae().vcvtpd2uqq(estimate.zmm(), estimate.zmm());
      code_.vpaddq(quotient, quotient, estimate);
      code_.vpmullq(estimate, estimate, divisor);
      code_.vpsubq(rest, rest, estimate);
    }
    const bool isRemainder = vector_.function == Rem;
    const Vec result = isRemainder ? rest : quotient;
    code_.vpcmpuq(k2, rest, divisor, kLanesLess + kNegated);
    code_.k(k2).emit(Inst::kIdVpsubq, result, result,
                     isRemainder ? asmjit::Operand(divisor) : asmjit::Operand(splat(UINT64_MAX)));
    if (isSigned) {
      code_.vpmovq2m(k2, isRemainder ? x : v_.apply(Inst::kIdVpxorq, x, y));
      code_.vpxorq(estimate, estimate, estimate);
      code_.k(k2).vpsubq(result, estimate, result);
    }
    return isRemainder ? result : allOnesWhereZero(y, result);
  }

  Vec allOnesWhereZero(const Vec& divisor, const Vec& quotient) {
    code_.emit(formFor(kCompare, step_.bits), k2, divisor, splat(0), kLanesEqual);
    code_.k(k2).emit(formFor(kMoveLanes, step_.bits), quotient, splat(UINT64_MAX));
    return quotient;
  }

  Vec sumWithCarry() {
    const LaneForms& forms = vector_.function == AddWithCarry ? kAdd : kSub;
    const Vec sum = binary(formFor(forms, step_.bits));
    if (!vector_.c.exists()) return sum;
    v_.loadMask(k2, vector_.c, step_);
    code_.k(k2).emit(formFor(forms, step_.bits), sum, sum, splat(1));
    return sum;
  }

  Vec trailingZeros(const Vec& value) {
    return apply(kCountOnes, v_.apply(Inst::kIdVpandnd, value, apply(kSub, value, splat(1))));
  }

  Vec swapBytes(const Vec& value) {
    return v_.apply(Inst::kIdVpshufb, value,
                    v_.constant(8, [&](unsigned byte) { return byte ^ (step_.bits / 8 - 1); }));
  }

  Vec reverseBitsInBytes(const Vec& value) {
    constexpr uint64_t kMirror = 0x8040'2010'0804'0201;
    return v_.apply(Inst::kIdVgf2p8affineqb, value, v_.splat(64, kMirror), 0);
  }

  Vec select() {
    const Vec ifClear = a();
    const Vec ifSet = b();
    v_.loadMask(k2, vector_.c, step_);
    code_.k(k2);
    return apply(kBlend, ifClear, ifSet);
  }

  /// One in each lane if the mode is to nearest up, and zero if it is down.
  Vec roundingBit() {
    const Vec roundsUp = v_.temporary(step_);
    code_.xor_(eax, eax);
    code_.cmp(code_.near(code_.runtime.context.state[ir::FloatControl::FixedRounding]), raw(ir::FixedRounding::Down));
    code_.setne(al);
    code_.emit(formFor(kBroadcastLane, step_.bits), roundsUp, holding(rax, step_.bits));
    return roundsUp;
  }

  /// Rounding to nearest up adds the last bit that was shifted out. A shift by minus one gives zero.
  Vec shiftRounding(const Vec& value, const Vec& count) {
    const Vec roundsUp = roundingBit();
    code_.vpandd(roundsUp, roundsUp, apply(kShiftRight, value, apply(kSub, count, splat(1))));
    return apply(kAdd, shiftRight(value, count), roundsUp);
  }

  /// Without overflow, from x + y = (x ^ y) + 2 * (x & y) and x - y = (x ^ y) - 2 * (~x & y).
  Vec average() {
    const bool adds = vector_.function == AveragingAdd;
    const Vec x = a();
    const Vec y = b();
    const Vec differing = v_.apply(Inst::kIdVpxord, x, y);
    const Vec roundsUp = v_.apply(Inst::kIdVpandd, roundingBit(), differing);
    const Vec half = apply(kAdd, shiftRight(differing, load(splat(1))), roundsUp);
    return apply(adds ? kAdd : kSub, half, v_.apply(adds ? Inst::kIdVpandd : Inst::kIdVpandnd, x, y));
  }

  Vec roundingShift() {
    const Vec value = constantAmount() == 0 ? a() : shiftRounding(a(), amount());
    return vector_.result.bits < vector_.bits ? saturate(value) : value;
  }

  Vec saturatingSum() {
    const bool adds = vector_.function == SaturatingAdd;
    const Vec x = a();
    const Vec y = b();
    const Vec sum = apply(adds ? kAdd : kSub, x, y);
    if (step_.bits >= 32) return noteSaturation(sum, clampedSum(x, y, sum));
    const LaneForms& forms = vector_.a.isSigned() ? (adds ? kSaturatingAdd : kSaturatingSub)
                                                  : (adds ? kSaturatingAddUnsigned : kSaturatingSubUnsigned);
    return noteSaturation(sum, apply(forms, x, y));
  }

  /// For the widths at which the host has no saturating arithmetic.
  Vec clampedSum(const Vec& x, const Vec& y, const Vec& wrapped) {
    const bool adds = vector_.function == SaturatingAdd;
    if (!vector_.a.isSigned()) {
      if (!adds) return apply(kSub, apply(kMaxUnsigned, x, y), y);
      return apply(kAdd, x, apply(kMinUnsigned, y, v_.apply(Inst::kIdVpxord, x, splat(UINT64_MAX))));
    }
    // A negative `y` must make a sum less than `x`, and a difference greater.
    const Vec limit =
        v_.apply(Inst::kIdVpxord, apply(kShiftRightSigned, x, splat(step_.bits - 1)), splat(lowMask(step_.bits - 1)));
    code_.emit(formFor(kCompare, step_.bits), k2, y, splat(0), kLanesLess);
    code_.emit(formFor(kCompare, step_.bits), k3, adds ? wrapped : x, adds ? x : wrapped, kLanesLess);
    code_.kxorw(k2, k2, k3);
    code_.k(k2);
    return apply(kBlend, wrapped, limit);
  }

  Vec saturate(const Vec& value) {
    const bool isSigned = vector_.a.isSigned();
    const uint64_t largest = lowMask(vector_.result.bits - (isSigned ? 1 : 0));
    if (isSigned) return noteSaturation(value, apply(kMax, apply(kMin, value, splat(largest)), splat(~largest)));
    return noteSaturation(value, apply(kMinUnsigned, value, splat(largest)));
  }

  /// The flag is sticky and seldom cleared, so it is mostly known to be set already.
  Vec noteSaturation(const Vec& exact, const Vec& clamped) {
    const x86::Mem flag = code_.near(code_.runtime.context.state[ir::FloatControl::Saturation]);
    const Label known = code_.newLabel();
    code_.cmp(flag, 0);
    code_.jne(known);
    v_.under(v_.activeLanes(step_)).emit(formFor(kCompare, step_.bits), k2, exact, clamped, kLanesEqual + kNegated);
    code_.kortestq(k2, k2);
    code_.jz(known);
    code_.mov(flag, 1);
    code_.bind(known);
    return clamped;
  }

  VectorCode& v_;
  Assembly& code_;
  const ir::VectorOp& vector_;
  const Step step_;
};

void emitLanewise(VectorCode& v) {
  const ir::VectorOp& vector = v.vector;
  const bool shiftsByZero = vector.function == RoundingShift && vector.b.isScalar() && v.constantScalar() == 0;
  if (vector.function >= AveragingAdd && !shiftsByZero) {
    // The modes that look at all of the dropped bits have the odd numbers.
    v.code.test(v.code.near(v.code.runtime.context.state[ir::FloatControl::FixedRounding]), 1);
    v.code.jnz(v.fallback);
  }
  v.writeLanes(hostBits(vector), [&](const Step& step) { return v.narrowed(IntegerStep(v, step).emit(), step); });
}

void emitComparison(VectorCode& v) {
  const ir::VectorOp& vector = v.vector;
  const unsigned predicate = (vector.function == Less ? kLanesLess : kLanesEqual) + (vector.inverts ? kNegated : 0);
  v.writeMask(vector.bits, [&](const Step& step) {
    v.code.emit(formFor(vector.a.isSigned() ? kCompare : kCompareUnsigned, step.bits), k2, v.load(vector.a, step),
                v.load(vector.b, step), predicate);
    return k2;
  });
}

/// `x + y` carries if `~y < x`, and `x - y` borrows if `x < y`. With a carry in, they also do if those are equal.
void emitCarryOut(VectorCode& v) {
  const ir::VectorOp& vector = v.vector;
  v.writeMask(vector.bits, [&](const Step& step) {
    const Vec x = v.load(vector.a, step);
    const Vec y = v.load(vector.b, step);
    const bool adds = vector.function == CarryOut;
    const Vec left = adds ? v.apply(Inst::kIdVpxord, y, v.splat(8, UINT8_MAX)) : x;
    const Vec right = adds ? x : y;
    v.code.emit(formFor(kCompareUnsigned, step.bits), k2, left, right, kLanesLess);
    if (!vector.c.exists()) return k2;
    v.loadMask(k3, vector.c, step);
    v.code.k(k3).emit(formFor(kCompareUnsigned, step.bits), k3, left, right, kLanesEqual);
    v.code.korq(k2, k2, k3);
    return k2;
  });
}

void emitMaskLogic(VectorCode& v) {
  const ir::VectorOp& vector = v.vector;
  const asmjit::InstId instruction = vector.function == And      ? Inst::kIdKandq
                                     : vector.function == AndNot ? Inst::kIdKandnq
                                     : vector.function == Or     ? Inst::kIdKorq
                                                                 : Inst::kIdKxorq;
  v.writeMask(8, [&](const Step& step) {
    v.loadMask(k2, vector.a, step);
    v.loadMask(k3, vector.b, step);
    v.code.emit(instruction, k2, k3, k2);
    if (vector.inverts) v.code.knotq(k2, k2);
    return k2;
  });
}

void emitReduction(VectorCode& v) {
  const ir::VectorOp& vector = v.vector;
  const asmjit::InstId instruction = instructionFor(vector, vector.bits);
  // To the other functions it makes no difference how often they take the first operand.
  const bool counts = vector.function == Add || vector.function == Xor;
  const Vec first = v.temporary(64);
  const Vec whole = v.temporary(64);
  Vec sum;
  v.forEachStep(vector.bits, [&](const Step& step) {
    const unsigned bytes = step.bytesAt(step.bits);
    sum = resized(whole, bytes);
    if (step.first == 0) v.code.emit(formFor(kBroadcastLane, step.bits), resized(first, bytes), v.lanesOf(vector.b));
    Vec lanes = v.load(vector.a, step);
    if (const std::optional<x86::KReg> active = v.activeLanes(step)) {
      const Vec neutral = counts ? v.loadBytes(v.splat(8, 0), bytes) : resized(first, bytes);
      v.code.k(*active);
      lanes = v.apply(formFor(kBlend, step.bits), neutral, lanes);
    }
    step.first == 0 ? v.code.vmovdqa64(sum, lanes) : v.code.emit(instruction, sum, sum, lanes);
  });
  const auto combine = [&](const Vec& total, const Vec& other) { v.code.emit(instruction, total, total, other); };
  foldLanes(v, sum, vector.bits, combine);
  combine(sum.xmm(), first.xmm());
  v.writeFirstLane(sum);
}

}  // namespace

asmjit::InstId binaryInstruction(ir::VectorFunction function, bool isSigned, unsigned bits) {
  switch (function) {
    case Add: return formFor(kAdd, bits);
    case Sub: return formFor(kSub, bits);
    case And: return Inst::kIdVpandd;
    case Or: return Inst::kIdVpord;
    case Xor: return Inst::kIdVpxord;
    case Min: return formFor(isSigned ? kMin : kMinUnsigned, bits);
    case Max: return formFor(isSigned ? kMax : kMaxUnsigned, bits);
    case Mul: return formFor(kMul, bits);
    default: return Inst::kIdNone;
  }
}

VectorEmitter integerEmitter(const ir::VectorOp& vector) {
  const ir::VectorFunction function = vector.function;
  if (vector.reduces) {
    const bool commutes = function != Sub && instructionFor(vector, vector.bits) != Inst::kIdNone;
    return commutes ? emitReduction : nullptr;
  }
  if (vector.bits == 1) return function >= And && function <= Xor ? emitMaskLogic : nullptr;
  if (function == CarryOut || function == BorrowOut) return emitCarryOut;
  if (vector.result.bits == 1) return function == Equal || function == Less ? emitComparison : nullptr;
  const unsigned bits = hostBits(vector);
  const bool isRegular = !vector.inverts && function != Equal && function != Less && vector.result.bits * 4U >= bits;
  return bits <= 64 && isRegular ? emitLanewise : nullptr;
}

}  // namespace stickler::engine::x64
