// HVX's logic, sums, shifts and comparisons, whose result lanes come from the source lanes in the same place.

#include <bit>

#include "isa/hexagon/vector.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::VectorFunction;

constexpr std::pair<std::string_view, Lane> kTypes[] = {{"b", kB},   {"ub", kUb}, {"h", kH},
                                                        {"uh", kUh}, {"w", kW},   {"uw", kUw}};

Lanes magnitude(const Lanes& a) { return maximum(a, -a); }

Lanes leadingSigns(const Lanes& a) { return apply(VectorFunction::CountLeadingZeros, a ^ (a >> (a.type().bits - 1))); }

/// The amount has one bit more than the lane needs, for its sign.
template <bool kLeft>
Lanes shiftEitherWay(const Lanes& a, const Lanes& b) {
  const Lane type = a.type();
  const Lanes amount = b.part({static_cast<unsigned>(std::bit_width(type.bits)), true}, 0);
  const Lanes onward = maximum(amount, 0), back = maximum(-amount, 0);
  return (a.wider() << (kLeft ? onward : back) >> (kLeft ? back : onward)).to(type);
}

struct ArithmeticFamily {
  /// `@` stands for the type of the lanes. Not every type exists.
  std::string_view names;
  /// With one source, both are that.
  Lanes (*compute)(const Lanes& a, const Lanes& b);
};

// clang-format off
constexpr ArithmeticFamily kFamilies[] = {
    {"vadd@{,_dv}", [](const Lanes& a, const Lanes& b) { return a + b; }},
    {"vsub@{,_dv}", [](const Lanes& a, const Lanes& b) { return a - b; }},
    {"vadd@sat{,_dv}", [](const Lanes& a, const Lanes& b) { return (a.wider() + b).saturated(a.type()); }},
    {"vsub@sat{,_dv}", [](const Lanes& a, const Lanes& b) { return (a.wider() - b).saturated(a.type()); }},
    {"vadd@ubb_sat", [](const Lanes& a, const Lanes& b) { return (a.wider() + b.as(kByte)).saturated(a.type()); }},
    {"vsub@ubb_sat", [](const Lanes& a, const Lanes& b) { return (a.wider() - b.as(kByte)).saturated(a.type()); }},
    {"vmin@", [](const Lanes& a, const Lanes& b) { return minimum(a, b); }},
    {"vmax@", [](const Lanes& a, const Lanes& b) { return maximum(a, b); }},
    {"vabs@", [](const Lanes& a, const Lanes&) { return magnitude(a); }},
    {"vabs@_sat", [](const Lanes& a, const Lanes&) { return magnitude(a.wider()).saturated(a.type()); }},
    {"vabsdiff@", distance},
    {"vavg@", [](const Lanes& a, const Lanes& b) { return (a & b) + ((a ^ b) >> 1); }},
    {"vavg@rnd", [](const Lanes& a, const Lanes& b) { return (a | b) - ((a ^ b) >> 1); }},
    {"vnavg@", [](const Lanes& a, const Lanes& b) { return ((a.wider() - b) >> 1).to(a.type()); }},
    {"vasl@v", shiftEitherWay<true>},
    {"vasr@v", shiftEitherWay<false>},
    {"vlsr@v", [](const Lanes& a, const Lanes& b) { return shiftEitherWay<false>(a.as({a.type().bits, false}), b); }},
    {"vcl0@", [](const Lanes& a, const Lanes&) { return apply(VectorFunction::CountLeadingZeros, a); }},
    {"vpopcount@", [](const Lanes& a, const Lanes&) { return apply(VectorFunction::CountOnes, a); }},
    {"vnormamt@", [](const Lanes& a, const Lanes&) { return leadingSigns(a) - 1; }},
    {"vaddclb@", [](const Lanes& a, const Lanes& b) { return leadingSigns(a) + b; }},
};

/// These take words, and vector predicates, which have a byte for each bit.
constexpr ArithmeticFamily kOnWords[] = {
    {"{vassign,vcmov,vncmov,lvsplatw}", [](const Lanes& a, const Lanes&) { return a; }},
    {"{vnot,pred_not}", [](const Lanes& a, const Lanes&) { return ~a; }},
    {"{vand,pred_and,vandqrt,vandqrt_acc,vandvqv}", [](const Lanes& a, const Lanes& b) { return a & b; }},
    {"{vandnqrt,vandnqrt_acc,vandvnqv}", [](const Lanes& a, const Lanes& b) { return ~a & b; }},
    {"{vor,pred_or}", [](const Lanes& a, const Lanes& b) { return a | b; }},
    {"{vxor,pred_xor}", [](const Lanes& a, const Lanes& b) { return a ^ b; }},
    {"pred_and_n", [](const Lanes& a, const Lanes& b) { return a & ~b; }},
    {"pred_or_n", [](const Lanes& a, const Lanes& b) { return a | ~b; }},
    {"vrotr", [](const Lanes& a, const Lanes& b) { return apply(VectorFunction::RotateRight, a, b); }},
    {"vsatdw", [](const Lanes& a, const Lanes& b) { return (a.wider() << 32 | b.as(kUnsignedWord)).saturated(kWord); }},
};
// clang-format on

Lanes compute(Lifter& in, const ArithmeticFamily& family, Lane type) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, type);
  const Lanes a = vectorSource(in, 0, type);
  const Lanes result = family.compute(a, in.sourceCount() > 1 ? vectorSource(in, 1, type) : a);
  return accumulator ? *accumulator | result : result;
}

Lanes shiftByRegister(Lifter& in, VectorFunction shift, Lane type) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, type);
  const Lanes shifted = apply(shift, vectorSource(in, 0, type), in[1]);
  return accumulator ? *accumulator + shifted : shifted;
}

/// `if (Q) Vx += Vu` and its like.
Lanes changeWhere(Lifter& in, VectorFunction function, Lane type) {
  const Lanes predicate = vectorSource(in, 0, type), old = vectorSource(in, 1, type);
  const Lanes changed = apply(function, old, vectorSource(in, 2, type));
  return in.instruction().name.ends_with("nq") ? blend(predicate, old, changed) : blend(predicate, changed, old);
}

void addFormsOfType(Forms& forms, std::string_view letters, Lane type) {
  const auto named = [&](std::string_view pattern) {
    return std::string(pattern).replace(pattern.find('@'), 1, letters);
  };
  using enum VectorFunction;
  for (const ArithmeticFamily& family : kFamilies) {
    addVector(forms, named(family.names), [&family, type](Lifter& in) { return compute(in, family, type); });
  }
  addVector(forms, named("vasl@{,_acc}"), [type](Lifter& in) { return shiftByRegister(in, ShiftLeft, type); });
  addVector(forms, named("vasr@{,_acc}"), [type](Lifter& in) { return shiftByRegister(in, ShiftRight, type); });
  addVector(forms, named("vlsr@"), [type](Lifter& in) { return shiftByRegister(in, ShiftRight, {type.bits, false}); });
  addVector(forms, named("vadd@{q,nq}"), [type](Lifter& in) { return changeWhere(in, Add, type); });
  addVector(forms, named("vsub@{q,nq}"), [type](Lifter& in) { return changeWhere(in, Sub, type); });
  addVectorComparison(forms, named("veq@"), [type](Lifter& in) {
    return onesWhere(Equal, vectorSource(in, 0, type), vectorSource(in, 1, type));
  });
  addVectorComparison(forms, named("vgt@"), [type](Lifter& in) {
    return onesWhere(Less, vectorSource(in, 1, type), vectorSource(in, 0, type));
  });
}

/// Shifts each word across 64 bits, over the accumulator's word in both halves.
void shiftInto(const ir::KernelArguments& in) {
  for (const unsigned half : {0, 1}) {
    makeVector<uint32_t>(in, half, [&](size_t i) -> int64_t {
      const int64_t word = elementOf<int32_t>(in.b, i) << 32;
      const int64_t kept = elementOf<uint32_t>(in.a, i) << 32 | elementOf<uint32_t>(in.a, i);
      const int64_t amount = signExtend(elementOf<int32_t>(in.c, i), 7), lowWord = UINT32_MAX;
      if (amount == -64) return 0;
      const int64_t result =
          amount < 0 ? word << -amount | (kept & lowWord << -amount) : word >> amount | (kept & lowWord >> amount);
      return result >> (32 * half);
    });
  }
}

/// The carry in is each word's first predicate bit.
void liftVectorAddWithCarry(Lifter& in) {
  const bool subtracts = in.instruction().nameHas("sub"), saturates = in.instruction().nameHas("sat");
  const Lane type{32, saturates};
  const Lanes a = vectorSource(in, 0, type), b = vectorSource(in, 1, type);
  const Lanes carry = in.sourceCount() == 3 ? vectorSource(in, 2, type) & 1 : a.filledWith(subtracts ? 1 : 0);
  const Lanes sum = a.wider() + (subtracts ? ~b : b) + carry;
  if (saturates) return setVector(in, sum.saturated(type));
  setVector(in, sum.to(type));
  setVector(in, -(sum >> 32).to(type), 1);
}

}  // namespace

void addVectorArithmeticForms(Forms& forms) {
  for (const auto& [letters, type] : kTypes) addFormsOfType(forms, letters, type);
  for (const ArithmeticFamily& family : kOnWords) {
    addVector(forms, family.names, [&family](Lifter& in) { return compute(in, family, kWord); });
  }
  addVectorComparison(forms, "vandvrt", [](Lifter& in) {
    const Lanes a = vectorSource(in, 0);
    return onesWhere(VectorFunction::Equal, a & vectorSource(in, 1), 0, false);
  });
  addVector(forms, "vmux",
            [](Lifter& in) { return blend(vectorSource(in, 0), vectorSource(in, 1), vectorSource(in, 2)); });
  forms.add("V6_vswap", Class::Vector, [](Lifter& in) {
    const Lanes a = vectorSource(in, 1), b = vectorSource(in, 2), change = (a ^ b) & vectorSource(in, 0);
    setPair(in, b ^ change, a ^ change);
  });
  addVector(forms, "vasr_into", [](Lifter& in) {
    return in.vectors().call(shiftInto, 2 * in.vectors().bytes,
                             {vectorSource(in, 0), vectorSource(in, 1), vectorSource(in, 2)});
  });
  forms.add("V6_v{add,sub}carry{,o} V6_vaddcarrysat", Class::Vector, liftVectorAddWithCarry);
}

}  // namespace stickler::isa::hexagon
