// Integer multiplications, scalar and SIMD.

#include "isa/hexagon/forms.h"

namespace stickler::isa::hexagon {
namespace {

using ir::Opcode;

Term product(Lifter& in) { return in[0] * in[1]; }
Term signedProduct(Lifter& in) { return signedWide(in[0]) * signedWide(in[1]); }
Term unsignedProduct(Lifter& in) { return wide(in[0]) * in[1]; }

uint64_t multiplyPolynomials(uint64_t a, uint64_t b, uint64_t) {
  uint64_t result = 0;
  for (; b != 0; a <<= 1, b >>= 1) result ^= (b & 1) != 0 ? a : 0;
  return result;
}

Term polynomialProduct(Lifter& in) { return call(multiplyPolynomials, in[0], in[1]); }

Term polynomialProductOfHalves(Lifter& in) {
  const auto productOf = [&](unsigned i) {
    return call(multiplyPolynomials, lane(in[0], kUnsignedHalf, i), lane(in[1], kUnsignedHalf, i));
  };
  const std::array products = {productOf(0), productOf(1)};
  return pack(16, 4, [&](unsigned i) { return lane(products[i % 2], kUnsignedHalf, i / 2); });
}

constexpr FormulaRow kMultiplyFormulas[] = {
    {"M2_mpyi M2_mpysip", product},
    {"M2_mpysin", [](Lifter& in) { return in[0] * -in[1]; }},
    {"M2_dpmpyss_s0", signedProduct},
    {"M2_dpmpyuu_s0", unsignedProduct},
    {"M2_dpmpyss_rnd_s0", [](Lifter& in) { return high(signedProduct(in) + 0x80000000); }},
    {"M2_mpy_up", [](Lifter& in) { return high(signedProduct(in)); }},
    {"M2_mpyu_up", [](Lifter& in) { return high(unsignedProduct(in)); }},
    {"M2_mpysu_up", [](Lifter& in) { return high(signedWide(in[0]) * in[1]); }},
    {"M2_mpy_up_s1", [](Lifter& in) { return signedProduct(in) >> 31; }},
    {"M4_pmpyw", polynomialProduct},
    {"M4_vpmpyh", polynomialProductOfHalves},
};

/// The two factors, seen as lanes.
struct Factors {
  Term a, b;
  Lane aType, bType;
  const Instruction& instruction;

  Term operator()(unsigned aIndex, unsigned bIndex) const { return lane(a, aType, aIndex) * lane(b, bType, bIndex); }

  Term dot(unsigned first, unsigned count) const {
    return count == 1 ? (*this)(first, first) : dot(first, count - 1) + (*this)(first + count - 1, first + count - 1);
  }

  /// One part of the product of two complex numbers, which are pairs of lanes with the real part first.
  Term complex(unsigned number, bool imaginary, bool conjugate) const {
    const unsigned re = 2 * number, im = re + 1;
    if (imaginary) return conjugate ? (*this)(im, re) - (*this)(re, im) : (*this)(im, re) + (*this)(re, im);
    return conjugate ? (*this)(re, re) + (*this)(im, im) : (*this)(re, re) - (*this)(im, im);
  }
};

/// What happens to a sum of products after it has been scaled.
struct Finish {
  bool saturates = false;
  /// How many low bits are dropped before accumulating.
  unsigned dropped = 0;
};
constexpr Finish kWrap, kSaturate{true}, kKeepHigh{true, 16};

/// Most of the DSP multiplications fill each lane of their result with a sum of products. The name says whether that
/// is doubled, rounded, or subtracted; a third source is the accumulator.
struct SumOfProducts {
  std::string_view names;
  Lane aType, bType;
  /// The width of a lane of the result, or zero if it has only one.
  unsigned resultBits;
  Finish finish;
  Term (*sum)(const Factors& factors, unsigned resultLane);
};

Term namedHalves(const Factors& times, unsigned) {
  const std::string_view name = times.instruction.name;
  return times(name[name.size() - 5] == 'h' ? 1 : 0, name[name.size() - 4] == 'h' ? 1 : 0);
}

Term namedComplexPart(const Factors& times, unsigned number) {
  const Instruction& instruction = times.instruction;
  const bool imaginary =
      instruction.nameHas("cmpyi") || instruction.nameHas("cmaci") || instruction.name.ends_with("_i");
  const bool conjugate = instruction.name.ends_with("s0c") || instruction.nameHas("wc_") ||
                         instruction.name.ends_with("wc") || instruction.name.ends_with("whc");
  return times.complex(number, imaginary, conjugate);
}

Term bothComplexParts(const Factors& times, unsigned part) {
  return times.complex(0, part == 1, times.instruction.nameHas("sc_"));
}

/// Two complex numbers, each times one real half of a word of the second source.
Term complexByScalars(const Factors& times, unsigned part) {
  const unsigned first = times.instruction.name.ends_with("_h") ? 2 : 0;
  return times(part, first) + times(part + 2, first + 1);
}

Term sameLanes(const Factors& times, unsigned i) { return times(i, i); }
Term evenLanes(const Factors& times, unsigned i) { return times(2 * i, 2 * i); }
Term laneCouples(const Factors& times, unsigned i) { return times.dot(2 * i, 2); }
Term laneQuartets(const Factors& times, unsigned i) { return times.dot(4 * i, 4); }
Term wordByEvenHalf(const Factors& times, unsigned i) { return times(i, 2 * i); }
Term wordByOddHalf(const Factors& times, unsigned i) { return times(i, 2 * i + 1); }

constexpr SumOfProducts kSums[] = {
    {"M2_mpy{,d}{,_acc,_nac,_rnd}_{h,l}{h,l}_s{0,1}", kHalf, kHalf, 0, kWrap, namedHalves},
    {"M2_mpy_{sat,acc_sat,nac_sat,sat_rnd}_{h,l}{h,l}_s{0,1}", kHalf, kHalf, 0, kSaturate, namedHalves},
    {"M2_mpyu{,d}{,_acc,_nac}_{h,l}{h,l}_s{0,1}", kUnsignedHalf, kUnsignedHalf, 0, kWrap, namedHalves},
    {"M2_hmmpyl_{,r}s1 M2_mm{pyl,acls}_{,r}s{0,1}", kWord, kHalf, 32, kKeepHigh, wordByEvenHalf},
    {"M2_hmmpyh_{,r}s1 M2_mm{pyh,achs}_{,r}s{0,1}", kWord, kHalf, 32, kKeepHigh, wordByOddHalf},
    {"M2_mm{pyul,aculs}_{,r}s{0,1}", kWord, kUnsignedHalf, 32, kKeepHigh, wordByEvenHalf},
    {"M2_mm{pyuh,acuhs}_{,r}s{0,1}", kWord, kUnsignedHalf, 32, kKeepHigh, wordByOddHalf},
    {"M4_vrmpyeh{,_acc}_s{0,1}", kWord, kHalf, 0, kWrap,
     [](const Factors& times, unsigned) { return times(0, 0) + times(1, 2); }},
    {"M4_vrmpyoh{,_acc}_s{0,1}", kWord, kHalf, 0, kWrap,
     [](const Factors& times, unsigned) { return times(0, 1) + times(1, 3); }},

    {"M2_vmac2", kHalf, kHalf, 32, kWrap, sameLanes},
    {"M2_v{mpy,mac}2s_s{0,1}", kHalf, kHalf, 32, kSaturate, sameLanes},
    {"M2_v{mpy,mac}2su_s{0,1}", kHalf, kUnsignedHalf, 32, kSaturate, sameLanes},
    {"M2_vmpy2s_s{0,1}pack", kHalf, kHalf, 16, kKeepHigh, sameLanes},
    {"M2_vmac2es", kHalf, kHalf, 32, kWrap, evenLanes},
    {"M2_v{mpy,mac}2es_s{0,1}", kHalf, kHalf, 32, kSaturate, evenLanes},
    {"M2_vd{mpy,mac}s_s{0,1}", kHalf, kHalf, 32, kSaturate, laneCouples},
    {"M2_vdmpyrs_s{0,1}", kHalf, kHalf, 16, kKeepHigh, laneCouples},
    {"M2_vr{mpy,mac}_s0", kHalf, kHalf, 0, kWrap, laneQuartets},

    {"M5_v{mpy,mac}buu", kUnsignedByte, kUnsignedByte, 16, kWrap, sameLanes},
    {"M5_v{mpy,mac}bsu", kByte, kUnsignedByte, 16, kWrap, sameLanes},
    {"M5_vd{mpy,mac}bsu", kByte, kUnsignedByte, 16, kSaturate, laneCouples},
    {"M5_vr{mpy,mac}buu", kUnsignedByte, kUnsignedByte, 32, kWrap, laneQuartets},
    {"M5_vr{mpy,mac}bsu", kByte, kUnsignedByte, 32, kWrap, laneQuartets},

    {"M2_c{mpy,mac}{i,r}_s0", kHalf, kHalf, 0, kWrap, namedComplexPart},
    {"M2_c{mpy,mac,nac}s{,c}_s{0,1}", kHalf, kHalf, 32, kSaturate, bothComplexParts},
    {"M2_cmpyrs{,c}_s{0,1}", kHalf, kHalf, 16, kKeepHigh, bothComplexParts},
    {"M2_vc{mpy,mac}_s{0,1}_sat_{i,r}", kHalf, kHalf, 32, kSaturate, namedComplexPart},
    {"M2_vrc{mpy,mac}{i,r}_s0{,c}", kHalf, kHalf, 0, kWrap,
     [](const Factors& times, unsigned) { return namedComplexPart(times, 0) + namedComplexPart(times, 1); }},
    {"M2_vrcmpys{,_acc}_s1_{h,l}", kHalf, kHalf, 32, kSaturate, complexByScalars},
    {"M2_vrcmpys_s1rp_{h,l}", kHalf, kHalf, 16, kKeepHigh, complexByScalars},
    {"M4_cmpy{i,r}_wh{,c}", kWord, kHalf, 32, {true, 15}, namedComplexPart},
    {"M7_dcmpy{i,r}w{,c}{,_acc}", kWord, kWord, 0, kWrap, namedComplexPart},
    {"M2_mpy_up_s1_sat M4_{mac,nac}_up_s1_sat", kWord, kWord, 32, {true, 31}, sameLanes},
};

void liftSumOfProducts(Lifter& in, const SumOfProducts& form) {
  const Instruction& instruction = in.instruction();
  const size_t first = in.sourceCount() - 2;
  const Factors factors{in[first], in[first + 1], form.aType, form.bType, instruction};
  const unsigned resultBits = in.result().isPair() ? 64 : 32;
  const unsigned laneBits = form.resultBits == 0 ? resultBits : form.resultBits;
  // A product of two words cannot be doubled in 64 bits, so its row drops one bit fewer.
  const bool doubles = instruction.nameHas("s1") && form.bType.bits < 32;
  const bool rounds = instruction.nameHas("_rnd") || instruction.nameHas("_rs") || instruction.nameHas("_wh") ||
                      (laneBits == 16 && form.finish.dropped != 0);
  in.setResult(pack(laneBits, resultBits / laneBits, [&](unsigned i) {
    Term sum = form.sum(factors, i) << (doubles ? 1 : 0);
    if (rounds) sum = sum + (form.finish.dropped == 15 ? 0x4000 : 0x8000);
    sum = shiftRightSigned(sum, form.finish.dropped);
    if (first != 0) {
      const Term accumulator = lane(in[0], {laneBits, true}, i);
      sum = instruction.nameHas("nac") ? accumulator - sum : accumulator + sum;
    }
    return form.finish.saturates ? in.saturate(sum, {laneBits, true}) : sum;
  }));
}

void liftComplexOfWords(Lifter& in) {
  // The sum can be 2^63, so one unit of the result is taken off until it has been shifted.
  const int64_t bias = (in.instruction().nameHas("rnd") ? int64_t{1} << 30 : 0) - (int64_t{1} << 31);
  const Term sum = namedComplexPart({in[0], in[1], kWord, kWord, in.instruction()}, 0);
  in.setResult(in.saturate(shiftRightSigned(sum + bias, 31) + 1, kWord));
}

}  // namespace

void addMultiplyForms(Forms& forms) {
  constexpr Class kClass = Class::Multiply;
  forms.addResults(kClass, kMultiplyFormulas);
  forms.addAccumulating("M2_mac{i,sip} M4_mpyr{i,r}_add{i,r} M4_mpyri_addr_u2", kClass, Opcode::Add, product);
  forms.addAccumulating("M2_mnaci M2_macsin", kClass, Opcode::Sub, product);
  forms.addAccumulating("M2_dpmpyss_acc_s0", kClass, Opcode::Add, signedProduct);
  forms.addAccumulating("M2_dpmpyss_nac_s0", kClass, Opcode::Sub, signedProduct);
  forms.addAccumulating("M2_dpmpyuu_acc_s0", kClass, Opcode::Add, unsignedProduct);
  forms.addAccumulating("M2_dpmpyuu_nac_s0", kClass, Opcode::Sub, unsignedProduct);
  forms.addAccumulating("M4_pmpyw_acc", kClass, Opcode::Xor, polynomialProduct);
  forms.addAccumulating("M4_vpmpyh_acc", kClass, Opcode::Xor, polynomialProductOfHalves);
  for (const SumOfProducts& form : kSums) {
    forms.add(form.names, kClass, [&form](Lifter& in) { liftSumOfProducts(in, form); });
  }
  forms.add("M7_wcmpy{i,r}w{,c}{,_rnd}", kClass, liftComplexOfWords);
}

}  // namespace stickler::isa::hexagon
