// HVX's multiplications, and the other instructions that work on the narrow elements within each lane.

#include "isa/hexagon/vector.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using Combine = Lanes (*)(const Lanes&, const Lanes&);

Lanes product(const Lanes& a, const Lanes& b) { return a * b; }
Lanes sum(const Lanes& a, const Lanes& b) { return a + b; }
Lanes difference(const Lanes& a, const Lanes& b) { return a - b; }
Lanes firstAlone(const Lanes& a, const Lanes& /*b*/) { return a; }

Lanes plus(const std::optional<Lanes>& accumulator, const Lanes& value) {
  return accumulator ? *accumulator + value : value;
}

/// The second source, with as many elements of `from` as `a` has lanes. Those of a register repeat.
Lanes alongside(Lifter& in, const Lanes& a, Lane from) {
  return vectorSource(in, in.sourceCount() > 1 ? 1 : 0, from).slice(0, a.count()).to({a.type().bits, from.isSigned});
}

/// Each lane of the result is a sum of terms, one for each tap. The terms take consecutive elements of the first
/// source's lane, and run on into the same lane of the next vector if that source is a pair.
struct Filter {
  std::string_view names;
  Lane result, a, b;
  uint8_t taps = 1;
  /// The first element for each vector of the result. An immediate adds to it.
  std::array<uint8_t, 2> starts{0, 1};
  Combine term = product;
};

// clang-format off
constexpr Filter kFilters[] = {
    // With one tap, a pair gets the even elements' results and then the odd ones'.
    {"vaddubh{,_acc}", kH, kUb, kUb, 1, {0, 1}, sum}, {"vsububh", kH, kUb, kUb, 1, {0, 1}, difference},
    {"vaddhw{,_acc}", kW, kH, kH, 1, {0, 1}, sum}, {"vsubhw", kW, kH, kH, 1, {0, 1}, difference},
    {"vadduhw{,_acc}", kW, kUh, kUh, 1, {0, 1}, sum}, {"vsubuhw", kW, kUh, kUh, 1, {0, 1}, difference},
    {"vsb", kH, kB, kB, 1, {0, 1}, firstAlone}, {"vzb", kH, kUb, kUb, 1, {0, 1}, firstAlone},
    {"vsh", kW, kH, kH, 1, {0, 1}, firstAlone}, {"vzh", kW, kUh, kUh, 1, {0, 1}, firstAlone},
    {"vmpybv{,_acc}", kH, kB, kB}, {"vmpyub{,v}{,_acc}", kH, kUb, kUb}, {"vmpybus{,v}{,_acc}", kH, kUb, kB},
    {"vmpyh{,v}{,_acc}", kW, kH, kH}, {"vmpyhsat_acc", kW, kH, kH}, {"vmpyhus{,_acc}", kW, kH, kUh},
    {"vmpyuh{,v,e}{,_acc}", kW, kUh, kUh},

    {"vdmpybus{,_dv}{,_acc}", kH, kUb, kB, 2}, {"vdmpyhb{,_dv}{,_acc}", kW, kH, kB, 2},
    {"vdmpyh{,v}sat{,_acc}", kW, kH, kH, 2}, {"vdmpyhsusat{,_acc}", kW, kH, kUh, 2},
    {"vdmpyhisat{,_acc}", kW, kH, kH, 2, {1}}, {"vdmpyhsuisat{,_acc}", kW, kH, kUh, 2, {1}},
    {"vdsaduh{,_acc}", kW, kUh, kUh, 2, {0, 1}, distance},
    // The third tap has no factor.
    {"vtmpyb{,_acc}", kH, kB, kB, 3}, {"vtmpybus{,_acc}", kH, kUb, kB, 3}, {"vtmpyhb{,_acc}", kW, kH, kB, 3},
    {"vrmpyub{,v,i}{,_acc}", kW, kUb, kUb, 4, {0, 2}}, {"vrmpybus{,v,i}{,_acc}", kW, kUb, kB, 4, {0, 2}},
    {"vrmpybv{,_acc}", kW, kB, kB, 4}, {"vrsadubi{,_acc}", kW, kUb, kUb, 4, {0, 2}, distance},
};
// clang-format on

void liftFilter(Lifter& in, const Filter& filter) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, filter.result);
  const bool saturates = in.instruction().nameHas("sat");
  const unsigned perLane = filter.result.bits / filter.a.bits, count = in.vectors().bytes * 8 / filter.result.bits;
  const Lanes a = vectorSource(in, 0, filter.result);
  const Lanes b = alongside(in, a.slice(0, count).as(filter.a), filter.b).as(filter.result);
  const auto output = [&](unsigned which) {
    const unsigned start = filter.starts[which] + (in.sourceCount() == 3 ? in.source(2).value : 0);
    std::optional<Lanes> total;
    if (accumulator) total = accumulator->slice(which * count, count);
    for (unsigned tap = 0; tap < filter.taps; ++tap) {
      Lanes term = a.slice((start + tap) / perLane * count, count).part(filter.a, (start + tap) % perLane);
      if (tap < perLane && in.sourceCount() > 1) {
        term = filter.term(term, b.part({filter.a.bits, filter.b.isSigned}, filter.taps == 1 ? start : tap));
      }
      total = plus(total, saturates ? term.wider() : term);
    }
    return saturates ? total->saturated(filter.result) : *total;
  };
  const Lanes first = output(0);
  in.result().kind == Operand::Kind::VectorPair ? setPair(in, first, output(1)) : setVector(in, first);
}

/// Each vector of a pair is multiplied by its own factor, and the two products are added.
constexpr Filter kDualProducts[] = {{"vmpabus{,v,_acc}", kH, kUb, kB},
                                    {"vmpabuu{,v,_acc}", kH, kUb, kUb},
                                    {"vmpahb{,_acc}", kW, kH, kB},
                                    {"vmpauhb{,_acc}", kW, kUh, kB}};

void liftDualProduct(Lifter& in, const Filter& row) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, row.result);
  const Lanes pair = vectorSource(in, 0, row.result);
  const bool byRegister = in.source(1).kind == Operand::Kind::General;
  const auto output = [&](unsigned odd) {
    std::optional<Lanes> total;
    if (accumulator) total = accumulator->half(odd);
    for (const unsigned half : {0, 1}) {
      const Lanes a = pair.half(half).part(row.a, odd);
      total = plus(total, byRegister ? a * lane(in[1], row.b, 2 * odd + half)
                                     : a * vectorSource(in, 1, row.result).half(half).part(row.b, odd));
    }
    return *total;
  };
  const Lanes even = output(0);
  setPair(in, even, output(1));
}

/// Its result has the lanes of its first source.
struct ProductForm {
  std::string_view names;
  Lane a, b;
  Combine compute = product;
};

// clang-format off
constexpr ProductForm kProducts[] = {
    {"vmpyih{,_acc}", kH, kH}, {"vmpyihb{,_acc}", kH, kB},
    {"vmpyiwb{,_acc}", kW, kB}, {"vmpyiwub{,_acc}", kW, kUb}, {"vmpyiwh{,_acc}", kW, kH},
    {"vmpyiewuh{,_acc}", kW, kW, [](const Lanes& a, const Lanes& b) { return a * b.part(kUh, 0); }},
    {"vmpyiewh_acc", kW, kW, [](const Lanes& a, const Lanes& b) { return a * b.part(kH, 0); }},
    {"vmpyiowh", kW, kW, [](const Lanes& a, const Lanes& b) { return a * b.part(kH, 1); }},
    {"vmpyieoh", kW, kW, [](const Lanes& a, const Lanes& b) { return a * (b & 0xffff0000); }},
    {"vmpyewuh", kW, kW, [](const Lanes& a, const Lanes& b) { return (a.wider() * b.part(kUh, 0) >> 16).to(kW); }},
    {"vmpyuhvs", kUh, kUh, [](const Lanes& a, const Lanes& b) { return (a.wider() * b >> 16).to(kUh); }},
    {"vmpyhss", kH, kH, [](const Lanes& a, const Lanes& b) { return (a.wider() * b >> 15).saturated(kH); }},
    {"vmpyh{,v}srs", kH, kH, [](const Lanes& a, const Lanes& b) { return ((a.wider() * b + 0x4000) >> 15).saturated(kH); }},
};
// clang-format on

Lanes multiplied(Lifter& in, const ProductForm& row) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, row.a);
  const Lanes a = vectorSource(in, 0, row.a);
  return plus(accumulator, row.compute(a, alongside(in, a, row.b)));
}

/// A word times a halfword, in 64 bits: one of the two steps of a 32x32 multiplication.
Lanes partialProduct(Lifter& in, bool odd) {
  const Lanes a = vectorSource(in, 0, kW).wider();
  return a * vectorSource(in, 1, kW).part({16, odd}, odd ? 1 : 0);
}

/// The accumulator is added before the low bits are dropped.
Lanes fractionalProduct(Lifter& in) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, kW);
  const Lanes total = plus(accumulator, partialProduct(in, true));
  return ((in.instruction().nameHas("rnd") ? total + 0x4000 : total) >> 15).saturated(kW);
}

/// The low vector gathers the halves that the high one shifts out.
void liftWideProduct(Lifter& in) {
  const std::optional<Lanes> old = takeAccumulator(in, kUnsignedWord);
  const Lanes partial = partialProduct(in, old.has_value());
  const Lanes total = old ? partial + old->half(1).as(kW) : partial;
  const Lanes shiftedOut = total.to(kW) << 16;
  const Lanes gathered = old ? shiftedOut | old->half(0) >> 16 : shiftedOut;
  setPair(in, gathered, (total >> 16).to(kW));
}

/// The halfword of a register pair that the top two bits of each lane choose.
Lanes chosenHalves(const Lanes& selectors, Term table, Lane type) {
  const Lanes lowest = (selectors.as(kUh) >> 14 << 4).to(kDoubleword);
  return (lowest.filledWith(table) >> lowest).to(kUnsignedWord).part(type, 0);
}

/// One step of a piecewise polynomial.
Lanes piecewiseProduct(Lifter& in) {
  const Lane type{16, !in.instruction().nameHas("uh")};
  const Lanes b = vectorSource(in, 1, type), offset = chosenHalves(b, in[2], type).wider() << 15;
  const Lanes scaled = (vectorSource(in, 0, kH).wider() * b).wider() << (type.isSigned ? 1 : 0);
  return ((in.instruction().nameHas("mps") ? scaled - offset : scaled + offset) >> 16).clamped(kH).to(kW).to(kH);
}

/// Three taps down or across a tile of 2x4 bytes, with ten-bit factors. The scalar is the phase.
template <bool kHorizontal>
void sixTapProducts(const ir::KernelArguments& in) {
  const auto taps = [&](size_t word, size_t line, size_t factors) {
    const uint64_t packed = elementOf<uint32_t>(in.b + factors * in.bytes, word);
    int64_t total = 0;
    for (size_t tap = 0; tap < 3; ++tap) {
      const size_t place = (kHorizontal ? 2 - tap : tap) + (in.scalar < 2 ? 1 : 0);
      const size_t byte = kHorizontal ? 2 * (place % 2) + line : 2 * line + place % 2;
      const int64_t factor = signExtend(bitField(packed, 24 + 2 * tap, 2) << 8 | bitField(packed, 8 * tap, 8), 10);
      total += in.a[place / 2 * in.bytes + 4 * word + byte] * factor;
    }
    return total;
  };
  const size_t odd = in.scalar % 2;
  for (const unsigned which : {0, 1}) {
    makeVector<int32_t>(in, which,
                        [&](size_t i) { return which != odd ? taps(i, 0, 0) + taps(i, 1, 1) : taps(i, odd, 1 - odd); });
  }
}

template <bool kHorizontal>
Lanes sixTaps(Lifter& in) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, kW);
  VectorFile& file = in.vectors();
  const Lanes sums =
      file.call(sixTapProducts<kHorizontal>, 2 * file.bytes, {vectorSource(in, 0), vectorSource(in, 1)}, in[2]);
  return plus(accumulator, sums.as(kW));
}

}  // namespace

void addVectorProductForms(Forms& forms) {
  const auto add = [&](const Filter& row, void (*lift)(Lifter&, const Filter&)) {
    forms.add(std::string("V6_").append(row.names), Class::Vector, [&row, lift](Lifter& in) { lift(in, row); });
  };
  for (const Filter& row : kFilters) add(row, liftFilter);
  for (const Filter& row : kDualProducts) add(row, liftDualProduct);
  for (const ProductForm& row : kProducts)
    addVector(forms, row.names, [&row](Lifter& in) { return multiplied(in, row); });
  addVector(forms, "vmpyowh{,_rnd}{,_sacc}", fractionalProduct);
  forms.add("V6_vmpyewuh_64 V6_vmpyowh_64_acc", Class::Vector, liftWideProduct);
  addVector(forms, "{vmpahhsat,vmpauhuhsat,vmpsuhuhsat}", piecewiseProduct);
  addVector(forms, "vlut4", [](Lifter& in) { return chosenHalves(vectorSource(in, 0), in[1], kH).to(kH); });
  addVector(forms, "v6mpyhubs10{,_vxx}", sixTaps<true>);
  addVector(forms, "v6mpyvubs10{,_vxx}", sixTaps<false>);
}

}  // namespace stickler::isa::hexagon
