// Floating-point vector operations on AVX-512. The host's flags are the guest's, so only active lanes are computed.

#include <cmath>

#include "engine/x64/vector_code.h"
#include "ir/vector_float.h"

namespace stickler::engine::x64 {
namespace {

namespace Inst = x86::Inst;
using namespace asmjit::x86::regs;
using ir::FloatOp, ir::LaneType;
using Step = VectorCode::Step;
using x86::Vec;

/// An instruction's forms for singles and for doubles.
using Forms = std::array<asmjit::InstId, 2>;

/// From Add to NegatedMulSub.
constexpr Forms kPackedArithmetic[] = {
    {Inst::kIdVaddps, Inst::kIdVaddpd},
    {Inst::kIdVsubps, Inst::kIdVsubpd},
    {Inst::kIdVmulps, Inst::kIdVmulpd},
    {Inst::kIdVdivps, Inst::kIdVdivpd},
    {Inst::kIdVsqrtps, Inst::kIdVsqrtpd},
    {Inst::kIdVfmadd231ps, Inst::kIdVfmadd231pd},
    {Inst::kIdVfmsub231ps, Inst::kIdVfmsub231pd},
    {Inst::kIdVfnmadd231ps, Inst::kIdVfnmadd231pd},
    {Inst::kIdVfnmsub231ps, Inst::kIdVfnmsub231pd},
};
constexpr Forms kFloatCompare = {Inst::kIdVcmpps, Inst::kIdVcmppd};
constexpr Forms kClassify = {Inst::kIdVfpclassps, Inst::kIdVfpclasspd};
constexpr Forms kRange = {Inst::kIdVrangeps, Inst::kIdVrangepd};
constexpr Forms kPackedRound = {Inst::kIdVrndscaleps, Inst::kIdVrndscalepd};
constexpr Forms kFloatBlend = {Inst::kIdVblendmps, Inst::kIdVblendmpd};
constexpr Forms kScalarAdd = {Inst::kIdVaddss, Inst::kIdVaddsd};
/// By whether the integer is signed, and then by whether the conversion truncates.
constexpr Forms kPackedToInteger[2][2] = {
    {{Inst::kIdVcvtps2udq, Inst::kIdVcvtpd2uqq}, {Inst::kIdVcvttps2udq, Inst::kIdVcvttpd2uqq}},
    {{Inst::kIdVcvtps2dq, Inst::kIdVcvtpd2qq}, {Inst::kIdVcvttps2dq, Inst::kIdVcvttpd2qq}}};
constexpr Forms kPackedFromInteger[2] = {{Inst::kIdVcvtudq2ps, Inst::kIdVcvtuqq2pd},
                                         {Inst::kIdVcvtdq2ps, Inst::kIdVcvtqq2pd}};

/// The host's predicates. Only kLess and kLessEqual signal on a quiet NaN.
enum Predicate : uint8_t {
  kEqual = 0,
  kLess = 1,
  kLessEqual = 2,
  kUnordered = 3,
  kNotEqual = 4,
  kNotLess = 0x15,
  kNotGreaterEqual = 0x19,
};
constexpr unsigned kInfinities = 0x18, kNans = 0x81, kSubnormals = 0x20, kNegativeFinites = 0x40,
                   kInDynamicRounding = 4;
/// `vrange` with these orders -0 below +0.
constexpr unsigned kMinimum = 4, kMaximum = 5;

asmjit::InstId floatFormFor(const Forms& forms, unsigned bits) { return forms[bits / 64]; }

/// Halves are computed as singles. Those have more than twice their precision, so rounding twice does no harm.
unsigned floatBits(const ir::VectorOp& vector) { return std::max<unsigned>(vector.bits, 32); }

class VectorFloatEmitter {
 public:
  VectorFloatEmitter(VectorCode& emitter, const Step& step)
      : v_(emitter), code_(emitter.code), vector_(emitter.vector), step_(step), active_(emitter.activeLanes(step)) {}

  Vec load(const ir::VectorOperand& operand) {
    const Vec value = v_.load(operand, step_);
    if (operand.bits == step_.bits) return value;
    return masked(operand.bits == 16 ? Inst::kIdVcvtph2ps : Inst::kIdVcvtps2pd, step_.bits, value);
  }

  Vec arithmetic() {
    const FloatOp op = vector_.floatOp;
    const Vec a = load(vector_.a);
    if (op == FloatOp::Sqrt) return finish(masked(form(kPackedArithmetic[raw(op)]), step_.bits, a));
    const Vec b = load(vector_.b);
    if (op <= FloatOp::Div) return finish(masked(form(kPackedArithmetic[raw(op)]), step_.bits, a, b));
    if (op >= FloatOp::Min) return finish(extreme(a, b));

    const Vec sum = load(vector_.c);
    v_.under(active_).emit(form(kPackedArithmetic[raw(op)]), sum, a, b);
    // The host does not find infinity times zero invalid when the addend is a quiet NaN.
    return finish(sum, [&code = code_, a, b, bits = step_.bits, spare = v_.temporary(step_)] {
      for (const Vec& factor : {a, b}) {
        code.k(k2).emit(floatFormFor(kClassify, bits), k3, factor, kInfinities);
        code.k(k3).emit(floatFormFor(kPackedArithmetic[raw(FloatOp::Mul)], bits), spare, a, b);
      }
    });
  }

  x86::KReg compare() {
    const FloatOp op = vector_.floatOp;
    const Predicate equality = vector_.inverts ? kNotEqual : kEqual;
    test(load(vector_.a), load(vector_.b), op == FloatOp::Equal ? equality : op == FloatOp::Less ? kLess : kLessEqual);
    return k2;
  }

  Vec convert() {
    const ir::VectorOperand& from = vector_.a;
    if (vector_.result.type != LaneType::Float) {
      const Forms& forms =
          kPackedToInteger[vector_.result.isSigned() ? 1 : 0][truncates() || v_.guestOnlyRounding ? 1 : 0];
      return v_.narrowed(masked(form(forms), step_.bits, roundedForTruncation(load(from))), step_);
    }
    if (from.type == LaneType::Float) return finish(load(from));
    const Vec integers = v_.load(from, step_);
    if (step_.bits == 64 && vector_.result.bits == 32) {
      return masked(from.isSigned() ? Inst::kIdVcvtqq2ps : Inst::kIdVcvtuqq2ps, 32, integers);
    }
    return narrowed(masked(form(kPackedFromInteger[from.isSigned() ? 1 : 0]), step_.bits, integers));
  }

  /// Each lane starts as a normal number of its sign, and the host's test for any other class overrules that.
  Vec classify() {
    constexpr std::pair<unsigned, unsigned> kClasses[] = {{kSubnormals, 5}, {0x02, 4}, {0x04, 3}, {0x08, 7},
                                                          {0x10, 0},        {0x80, 8}, {0x01, 9}};
    const Vec value = load(vector_.a);
    const Vec result = v_.loadBytes(v_.splat(step_.bits, 1U << 6), value.size());
    const auto mark = [&](unsigned classes, unsigned bit, const std::optional<x86::KReg>& among,
                          const x86::KReg& found) {
      v_.under(among).emit(form(kClassify), found, value, classes);
      code_.k(found).emit(x64::formFor(kMoveLanes, step_.bits), result, v_.splat(step_.bits, 1U << bit));
    };
    mark(kNegativeFinites, 1, std::nullopt, k3);
    for (const auto& [classes, bit] : kClasses) mark(classes, bit, std::nullopt, k2);
    mark(kSubnormals, 2, k3, k2);
    return result;
  }

  /// The host does not saturate as the guest does.
  void requireIntegerRange() {
    const bool isSigned = vector_.result.isSigned();
    const double beyond = std::ldexp(1, vector_.result.bits - (isSigned ? 1 : 0));
    const auto bound = [&](double value) {
      return v_.splat(step_.bits, step_.bits == 64 ? std::bit_cast<uint64_t>(value)
                                                   : std::bit_cast<uint32_t>(static_cast<float>(value)));
    };
    const Vec value = load(vector_.a);
    test(value, bound(isSigned ? -beyond : 0), kNotGreaterEqual);
    test(value, bound(truncates() ? beyond : beyond - 1), kNotLess, k3);
    code_.kortestw(k2, k3);
    code_.jnz(v_.fallback);
  }

  /// Into lane 0 of `sum`, lane by lane.
  void addInOrder(const Vec& sum) {
    const Vec lanes = load(vector_.a);
    const Vec next = v_.temporary(step_);
    for (unsigned lane = 0; lane < std::min(step_.lanes, v_.limit() - step_.first); ++lane) {
      if (lane != 0) code_.valignd(next, lanes, lanes, lane * step_.bits / 32);
      if (lane != 0 && active_) code_.kshiftrw(*active_, *active_, 1);
      v_.under(active_).emit(form(kScalarAdd), sum, sum, (lane == 0 ? lanes : next).xmm());
    }
  }

  void keepExtreme(const Vec& best) {
    const Vec lanes = load(vector_.a);
    test(lanes, lanes, kUnordered);
    code_.kortestw(k2, k2);
    code_.jnz(v_.fallback);
    v_.under(active_).emit(form(kRange), best, best, lanes, vector_.floatOp == FloatOp::Min ? kMinimum : kMaximum);
  }

 private:
  asmjit::InstId form(const Forms& forms) const { return floatFormFor(forms, step_.bits); }
  bool truncates() const { return vector_.rounding == ir::Rounding::TowardZero; }

  template <typename... Operands>
  Vec masked(asmjit::InstId instruction, unsigned resultBits, const Operands&... operands) {
    const Vec result = v_.temporary(step_.bytesAt(resultBits));
    if (active_) code_.k(*active_).z();
    code_.emit(instruction, result, operands...);
    return result;
  }

  void test(const Vec& a, const asmjit::Operand& b, Predicate predicate, const x86::KReg& result = k2) {
    v_.under(active_).emit(form(kFloatCompare), result, a, b, raw(predicate));
  }

  /// A number that truncates to what the guest's mode gives, if the host is not in that mode.
  Vec roundedForTruncation(const Vec& value) {
    if (!v_.guestOnlyRounding) return value;
    const bool tiesAway = v_.guestOnlyRounding == ir::Rounding::NearestAway;
    const ir::Rounding mode = tiesAway ? ir::Rounding::TowardZero : *v_.guestOnlyRounding;
    const Vec whole = masked(form(kPackedRound), step_.bits, value, kHostRounding[raw(mode)]);
    if (!tiesAway) return whole;
    // The host lacks that mode. Adding the fraction a second time is exact, and carries from a half up.
    const Vec fraction = masked(floatInstruction(FloatOp::Sub, step_.bits), step_.bits, value, whole);
    return masked(floatInstruction(FloatOp::Add, step_.bits), step_.bits, value, fraction);
  }

  /// A NaN gives way to the other operand.
  Vec extreme(const Vec& a, const Vec& b) {
    const auto orElse = [&](const Vec& value, const Vec& other) {
      test(value, value, kUnordered);
      code_.k(k2);
      return v_.apply(form(kFloatBlend), value, other);
    };
    const Vec first = orElse(a, b);
    const Vec second = orElse(b, first);
    return masked(form(kRange), step_.bits, first, second, vector_.floatOp == FloatOp::Min ? kMinimum : kMaximum);
  }

  Vec narrowed(const Vec& value) {
    if (vector_.result.bits == step_.bits) return value;
    return step_.bits == 64 ? masked(Inst::kIdVcvtpd2ps, 32, value)
                            : masked(Inst::kIdVcvtps2ph, 16, value, kInDynamicRounding);
  }

  /// The host passes on an operand's NaN, and the guest gives the default one. `onNan` finds those lanes in k2.
  Vec finish(const Vec& value, const std::function<void()>& onNan = {}) {
    const uint64_t nan = code_.runtime.context.traits.floatRules.defaultNan(ir::formatOfWidth(step_.bits));
    const Label done = code_.newLabel();
    test(value, value, kUnordered);
    code_.kortestw(k2, k2);
    code_.jnz(code_.cold([=, &code = code_, bits = step_.bits, nans = v_.splat(step_.bits, nan)] {
      if (onNan) onNan();
      code.k(k2).emit(x64::formFor(kMoveLanes, bits), value, nans);
      code.jmp(done);
    }));
    code_.bind(done);
    return narrowed(value);
  }

  VectorCode& v_;
  Assembly& code_;
  const ir::VectorOp& vector_;
  const Step step_;
  const std::optional<x86::KReg> active_;
};

void emitFloatArithmetic(VectorCode& v) {
  v.writeLanes(floatBits(v.vector), [&](const Step& step) { return VectorFloatEmitter(v, step).arithmetic(); });
}

void emitFloatComparison(VectorCode& v) {
  v.writeMask(floatBits(v.vector), [&](const Step& step) { return VectorFloatEmitter(v, step).compare(); });
}

void emitClassification(VectorCode& v) {
  v.writeLanes(v.vector.bits, [&](const Step& step) { return VectorFloatEmitter(v, step).classify(); });
}

void emitConversion(VectorCode& v) {
  if (v.vector.result.type != LaneType::Float) {
    v.forEachStep(floatBits(v.vector), [&](const Step& step) { VectorFloatEmitter(v, step).requireIntegerRange(); });
  }
  v.writeLanes(floatBits(v.vector), [&](const Step& step) { return VectorFloatEmitter(v, step).convert(); });
}

void emitSignInjection(VectorCode& v) {
  // Truth tables of the magnitude, the sign's source and the sign bit, in the host's order.
  constexpr unsigned kA = 0xf0, kB = 0xcc, kSign = 0xaa;
  const FloatOp op = v.vector.floatOp;
  const unsigned sign = op == FloatOp::CopySign ? kB : op == FloatOp::CopyNegatedSign ? ~kB : kA ^ kB;
  v.writeLanes(v.vector.bits, [&](const Step& step) {
    const Vec result = v.apply(Inst::kIdVmovdqa64, v.load(v.vector.a, step));
    v.code.vpternlogd(result, v.load(v.vector.b, step), v.splat(step.bits, uint64_t{1} << (step.bits - 1)),
                      (kA & ~kSign) | (sign & kSign));
    return result;
  });
}

/// It raises no flag, as a reduction must not if no lane is active.
void requireNoNan(VectorCode& v, const Vec& value) {
  v.code.emit(floatFormFor(kClassify, v.vector.bits), k2, value, kNans);
  v.code.kortestw(k2, k2);
  v.code.jnz(v.fallback);
}

void emitOrderedSum(VectorCode& v) {
  const Vec sum = v.loadBytes(v.lanesOf(v.vector.b), v.vector.b.bytes());
  v.forEachStep(v.vector.bits, [&](const Step& step) { VectorFloatEmitter(v, step).addInOrder(sum); });
  requireNoNan(v, sum);
  v.writeFirstLane(sum);
}

void emitExtremeReduction(VectorCode& v) {
  const unsigned bits = v.vector.bits;
  Vec best = v.temporary(64);
  v.forEachStep(bits, [&](const Step& step) {
    best = resized(best, step.bytesAt(bits));
    if (step.first == 0) {
      v.code.emit(x64::formFor(kBroadcastLane, bits), best, v.lanesOf(v.vector.b));
      requireNoNan(v, best);
    }
    VectorFloatEmitter(v, step).keepExtreme(best);
  });
  foldLanes(v, best, bits, [&](const Vec& total, const Vec& other) {
    v.code.emit(floatFormFor(kRange, bits), total, total, other,
                v.vector.floatOp == FloatOp::Min ? kMinimum : kMaximum);
  });
  v.writeFirstLane(best);
}

}  // namespace

asmjit::InstId floatInstruction(FloatOp op, unsigned bits) { return floatFormFor(kPackedArithmetic[raw(op)], bits); }

VectorEmitter floatEmitter(const ir::VectorOp& vector) {
  const FloatOp op = vector.floatOp;
  const bool isExtreme = op == FloatOp::Min || op == FloatOp::Max;
  if (vector.function == ir::VectorFunction::Convert) return vector.roundsToOdd ? nullptr : emitConversion;
  if (vector.reduces) return vector.bits == 16 ? nullptr : isExtreme ? emitExtremeReduction : emitOrderedSum;
  if (op <= FloatOp::Sqrt || isExtreme) return emitFloatArithmetic;
  if (op <= FloatOp::NegatedMulSub) return vector.bits == 16 ? nullptr : emitFloatArithmetic;
  if (op <= FloatOp::XorSign) return emitSignInjection;
  if (op == FloatOp::Classify) return vector.bits == 16 ? nullptr : emitClassification;
  return op <= FloatOp::LessEqual ? emitFloatComparison : nullptr;
}

}  // namespace stickler::engine::x64
