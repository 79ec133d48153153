// HVX instructions whose result lanes come from the source lanes in the same place.

#include <bit>

#include "isa/hexagon/forms.h"
#include "isa/hexagon/vector.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

// The lane types, as the assembler names them.
using B = int8_t;
using Ub = uint8_t;
using H = int16_t;
using Uh = uint16_t;
using W = int32_t;
using Uw = uint32_t;
using Operation = int64_t (*)(int64_t, int64_t);

int64_t first(int64_t a, int64_t) { return a; }
int64_t add(int64_t a, int64_t b) { return a + b; }
int64_t subtract(int64_t a, int64_t b) { return a - b; }
int64_t multiply(int64_t a, int64_t b) { return a * b; }
int64_t smaller(int64_t a, int64_t b) { return std::min(a, b); }
int64_t larger(int64_t a, int64_t b) { return std::max(a, b); }
int64_t magnitude(int64_t a, int64_t) { return std::abs(a); }
int64_t distance(int64_t a, int64_t b) { return std::abs(a - b); }
int64_t average(int64_t a, int64_t b) { return (a + b) >> 1; }
int64_t averageRounded(int64_t a, int64_t b) { return (a + b + 1) >> 1; }
int64_t halfDifference(int64_t a, int64_t b) { return (a - b) >> 1; }
int64_t isEqual(int64_t a, int64_t b) { return a == b ? -1 : 0; }
int64_t isGreater(int64_t a, int64_t b) { return a > b ? -1 : 0; }
int64_t overlaps(int64_t a, int64_t b) { return (a & b) != 0 ? -1 : 0; }
int64_t rotateRight(int64_t a, int64_t b) { return std::rotr(static_cast<Uw>(a), static_cast<int>(b & 31)); }
int64_t countOnes(int64_t a, int64_t) { return std::popcount(static_cast<Uw>(a)); }
int64_t joinWords(int64_t a, int64_t b) { return a << 32 | b; }
int64_t evenTimesOdd(int64_t a, int64_t b) { return a * (b >> 16) << 16; }

template <unsigned kDropped, bool kRounds = false>
int64_t highProduct(int64_t a, int64_t b) {
  return (a * b + (kRounds ? 1 << (kDropped - 1) : 0)) >> kDropped;
}

template <typename Lane>
int64_t leadingZeros(int64_t a, int64_t) {
  return std::countl_zero(static_cast<std::make_unsigned_t<Lane>>(a));
}

template <typename Lane>
int64_t leadingSignsPlus(int64_t a, int64_t b) {
  return leadingZeros<Lane>(a < 0 ? ~a : a, 0) + b;
}

template <typename Lane>
int64_t normalization(int64_t a, int64_t) {
  return leadingSignsPlus<Lane>(a, -1);
}

/// The amount has one bit more than the lane needs, for its sign.
template <typename Lane, bool kLeft>
int64_t shift(int64_t a, int64_t b) {
  constexpr int64_t kBits = kElementBits<Lane>;
  const int64_t amount = (b & (kBits - 1)) - (b & kBits);
  const int64_t leftward = kLeft ? amount : -amount;
  return leftward >= 0 ? a << leftward : a >> -leftward;
}

/// A source with narrower lanes than the result gives its even or its odd ones.
template <typename Result, typename Source, unsigned kOdd>
int64_t sourceFor(uint64_t piece, unsigned resultLane) {
  return elementOf<Source>(piece, sizeof(Source) == sizeof(Result) ? resultLane : 2 * resultLane + kOdd);
}

template <typename Result, typename A, typename Second, Operation kOperation, bool kSaturates = false,
          unsigned kOdd = 0>
uint64_t mixed(uint64_t a, uint64_t b, uint64_t accumulator) {
  return makePiece<Result, kSaturates>([&](unsigned i) {
    return kOperation(sourceFor<Result, A, kOdd>(a, i), sourceFor<Result, Second, kOdd>(b, i)) +
           elementOf<Result>(accumulator, i);
  });
}

template <typename Lane, Operation kOperation>
constexpr ir::PureFunction kWrapping = mixed<Lane, Lane, Lane, kOperation>;
template <typename Lane, Operation kOperation>
constexpr ir::PureFunction kSaturating = mixed<Lane, Lane, Lane, kOperation, true>;

template <typename Result, typename A, typename Second, bool kSaturates = false>
uint64_t dot(uint64_t a, uint64_t b, uint64_t accumulator) {
  constexpr unsigned kTerms = sizeof(Result) / sizeof(A);
  return makePiece<Result, kSaturates>([&](unsigned i) {
    int64_t sum = elementOf<Result>(accumulator, i);
    for (unsigned j = i * kTerms; j < (i + 1) * kTerms; ++j) sum += elementOf<A>(a, j) * elementOf<Second>(b, j);
    return sum;
  });
}

/// The second step of a 32x32 multiplication: the accumulator is added before the low bits are dropped.
template <bool kSaturates, unsigned kDropped, bool kRounds = false>
uint64_t oddProductAccumulated(uint64_t a, uint64_t b, uint64_t accumulator) {
  return makePiece<W, kSaturates>([&](unsigned i) {
    const int64_t sum = elementOf<W>(a, i) * elementOf<H>(b, 2 * i + 1) + elementOf<W>(accumulator, i);
    return (sum + (kRounds ? 1 << 14 : 0)) >> kDropped;
  });
}

/// A widening instruction gives a pair: the even lanes' results, and then the odd lanes'.
struct Functions {
  ir::PureFunction even = nullptr;
  ir::PureFunction odd = nullptr;
};

template <typename Result, typename A, typename Second, Operation kOperation, bool kSaturates = false>
constexpr Functions kWidening{mixed<Result, A, Second, kOperation, kSaturates, 0>,
                              mixed<Result, A, Second, kOperation, kSaturates, 1>};

/// How a general register becomes the second vector, if not by being repeated as it is.
struct Spread {
  unsigned laneBits = 0;
  /// Its own lanes fill the vector's in turn. Without this, it is a shift amount.
  std::optional<Lane> from;
};

struct Row {
  std::string_view names;
  Functions functions;
  Spread spread;
};

// clang-format off
constexpr Row kRows[] = {
    {"vaddb{,_dv}", {kWrapping<B, add>}}, {"vaddh{,_dv}", {kWrapping<H, add>}}, {"vaddw{,_dv}", {kWrapping<W, add>}},
    {"vsubb{,_dv}", {kWrapping<B, subtract>}}, {"vsubh{,_dv}", {kWrapping<H, subtract>}},
    {"vsubw{,_dv}", {kWrapping<W, subtract>}},
    {"vaddbsat{,_dv}", {kSaturating<B, add>}}, {"vaddubsat{,_dv}", {kSaturating<Ub, add>}},
    {"vaddhsat{,_dv}", {kSaturating<H, add>}}, {"vadduhsat{,_dv}", {kSaturating<Uh, add>}},
    {"vaddwsat{,_dv}", {kSaturating<W, add>}}, {"vadduwsat{,_dv}", {kSaturating<Uw, add>}},
    {"vsubbsat{,_dv}", {kSaturating<B, subtract>}}, {"vsububsat{,_dv}", {kSaturating<Ub, subtract>}},
    {"vsubhsat{,_dv}", {kSaturating<H, subtract>}}, {"vsubuhsat{,_dv}", {kSaturating<Uh, subtract>}},
    {"vsubwsat{,_dv}", {kSaturating<W, subtract>}}, {"vsubuwsat{,_dv}", {kSaturating<Uw, subtract>}},
    {"vaddububb_sat", {mixed<Ub, Ub, B, add, true>}}, {"vsubububb_sat", {mixed<Ub, Ub, B, subtract, true>}},
    {"vaddubh{,_acc}", kWidening<H, Ub, Ub, add>}, {"vsububh", kWidening<H, Ub, Ub, subtract>},
    {"vaddhw{,_acc}", kWidening<W, H, H, add>}, {"vsubhw", kWidening<W, H, H, subtract>},
    {"vadduhw{,_acc}", kWidening<W, Uh, Uh, add>}, {"vsubuhw", kWidening<W, Uh, Uh, subtract>},
    {"vsb", kWidening<H, B, B, first>}, {"vzb", kWidening<H, Ub, Ub, first>},
    {"vsh", kWidening<W, H, H, first>}, {"vzh", kWidening<W, Uh, Uh, first>},

    {"vminb", {kWrapping<B, smaller>}}, {"vminub", {kWrapping<Ub, smaller>}}, {"vminh", {kWrapping<H, smaller>}},
    {"vminuh", {kWrapping<Uh, smaller>}}, {"vminw", {kWrapping<W, smaller>}},
    {"vmaxb", {kWrapping<B, larger>}}, {"vmaxub", {kWrapping<Ub, larger>}}, {"vmaxh", {kWrapping<H, larger>}},
    {"vmaxuh", {kWrapping<Uh, larger>}}, {"vmaxw", {kWrapping<W, larger>}},
    {"vabsb", {kWrapping<B, magnitude>}}, {"vabsb_sat", {kSaturating<B, magnitude>}},
    {"vabsh", {kWrapping<H, magnitude>}}, {"vabsh_sat", {kSaturating<H, magnitude>}},
    {"vabsw", {kWrapping<W, magnitude>}}, {"vabsw_sat", {kSaturating<W, magnitude>}},
    {"vabsdiffub", {kWrapping<Ub, distance>}}, {"vabsdiffh", {kWrapping<H, distance>}},
    {"vabsdiffuh", {kWrapping<Uh, distance>}}, {"vabsdiffw", {kWrapping<W, distance>}},
    {"vavgb", {kWrapping<B, average>}}, {"vavgbrnd", {kWrapping<B, averageRounded>}},
    {"vavgub", {kWrapping<Ub, average>}}, {"vavgubrnd", {kWrapping<Ub, averageRounded>}},
    {"vavgh", {kWrapping<H, average>}}, {"vavghrnd", {kWrapping<H, averageRounded>}},
    {"vavguh", {kWrapping<Uh, average>}}, {"vavguhrnd", {kWrapping<Uh, averageRounded>}},
    {"vavgw", {kWrapping<W, average>}}, {"vavgwrnd", {kWrapping<W, averageRounded>}},
    {"vavguw", {kWrapping<Uw, average>}}, {"vavguwrnd", {kWrapping<Uw, averageRounded>}},
    {"vnavgb", {kWrapping<B, halfDifference>}}, {"vnavgub", {kWrapping<Ub, halfDifference>}},
    {"vnavgh", {kWrapping<H, halfDifference>}}, {"vnavgw", {kWrapping<W, halfDifference>}},

    {"vaslh{,_acc,v}", {kWrapping<H, shift<H, true>>}, {16}}, {"vaslw{,_acc,v}", {kWrapping<W, shift<W, true>>}, {32}},
    {"vasrh{,_acc,v}", {kWrapping<H, shift<H, false>>}, {16}}, {"vasrw{,_acc,v}", {kWrapping<W, shift<W, false>>}, {32}},
    {"vlsrb", {kWrapping<Ub, shift<Ub, false>>}, {8}}, {"vlsrh{,v}", {kWrapping<Uh, shift<Uh, false>>}, {16}},
    {"vlsrw{,v}", {kWrapping<Uw, shift<Uw, false>>}, {32}}, {"vrotr", {kWrapping<Uw, rotateRight>}},
    {"vcl0h", {kWrapping<H, leadingZeros<H>>}}, {"vcl0w", {kWrapping<W, leadingZeros<W>>}},
    {"vnormamth", {kWrapping<H, normalization<H>>}}, {"vnormamtw", {kWrapping<W, normalization<W>>}},
    {"vaddclbh", {kWrapping<H, leadingSignsPlus<H>>}}, {"vaddclbw", {kWrapping<W, leadingSignsPlus<W>>}},
    {"vpopcounth", {kWrapping<Uh, countOnes>}}, {"vsatdw", {mixed<W, W, Uw, joinWords, true>}},

    {"vmpybv{,_acc}", kWidening<H, B, B, multiply>}, {"vmpyub{,v}{,_acc}", kWidening<H, Ub, Ub, multiply>},
    {"vmpybus{,v}{,_acc}", kWidening<H, Ub, B, multiply>}, {"vmpyh{,v}{,_acc}", kWidening<W, H, H, multiply>},
    {"vmpyuh{,v}{,_acc}", kWidening<W, Uh, Uh, multiply>}, {"vmpyhus{,_acc}", kWidening<W, H, Uh, multiply>},
    {"vmpyhsat_acc", kWidening<W, H, H, multiply, true>},
    {"vmpyih{,b}{,_acc}", {kWrapping<H, multiply>}, {16, kByte}},
    {"vmpyiwb{,_acc}", {kWrapping<W, multiply>}, {32, kByte}},
    {"vmpyiwub{,_acc}", {kWrapping<W, multiply>}, {32, kUnsignedByte}},
    {"vmpyiwh{,_acc}", {kWrapping<W, multiply>}, {32, kHalf}},
    {"vmpyiewuh{,_acc}", {mixed<W, W, Uh, multiply>}}, {"vmpyiewh_acc", {mixed<W, W, H, multiply>}},
    {"vmpyiowh", {mixed<W, W, H, multiply, false, 1>}}, {"vmpyieoh", {kWrapping<W, evenTimesOdd>}},
    {"vmpyuhe{,_acc}", {mixed<W, Uh, Uh, multiply>}}, {"vmpyewuh", {mixed<W, W, Uh, highProduct<16>>}},
    {"vmpyhss", {kSaturating<H, highProduct<15>>}}, {"vmpyh{,v}srs", {kSaturating<H, highProduct<15, true>>}},
    {"vmpyowh{,_sacc}", {oddProductAccumulated<true, 15>}},
    {"vmpyowh_rnd{,_sacc}", {oddProductAccumulated<true, 15, true>}},
    {"vrmpyub{,v}{,_acc}", {dot<W, Ub, Ub>}}, {"vrmpybus{,v}{,_acc}", {dot<W, Ub, B>}},
    {"vrmpybv{,_acc}", {dot<W, B, B>}}, {"vdmpybus{,_acc}", {dot<H, Ub, B>}},
    {"vdmpyhb{,_acc}", {dot<W, H, H>}, {16, kByte}}, {"vdmpyh{,v}sat{,_acc}", {dot<W, H, H, true>}},
    {"vdmpyhsusat{,_acc}", {dot<W, H, Uh, true>}},
};

constexpr Row kComparisons[] = {
    {"veqb", {kWrapping<B, isEqual>}}, {"vgtb", {kWrapping<B, isGreater>}}, {"vgtub", {kWrapping<Ub, isGreater>}},
    {"veqh", {kWrapping<H, isEqual>}}, {"vgth", {kWrapping<H, isGreater>}}, {"vgtuh", {kWrapping<Uh, isGreater>}},
    {"veqw", {kWrapping<W, isEqual>}}, {"vgtw", {kWrapping<W, isGreater>}}, {"vgtuw", {kWrapping<Uw, isGreater>}},
    {"vandvrt", {kWrapping<B, overlaps>}},
};

/// `if (Q) Vx += Vu` and its like.
constexpr Row kConditional[] = {
    {"vaddb", {kWrapping<B, add>}}, {"vaddh", {kWrapping<H, add>}}, {"vaddw", {kWrapping<W, add>}},
    {"vsubb", {kWrapping<B, subtract>}}, {"vsubh", {kWrapping<H, subtract>}}, {"vsubw", {kWrapping<W, subtract>}},
};

/// Each vector of a pair is multiplied by its own factor, and the two products are added.
constexpr Row kDualProducts[] = {
    {"vmpabus{,_acc}", kWidening<H, Ub, B, multiply>, {8, kByte}}, {"vmpabusv", kWidening<H, Ub, B, multiply>},
    {"vmpabuu{,_acc}", kWidening<H, Ub, Ub, multiply>, {8, kByte}}, {"vmpabuuv", kWidening<H, Ub, Ub, multiply>},
    {"vmpahb{,_acc}", kWidening<W, H, H, multiply>, {16, kByte}},
    {"vmpauhb{,_acc}", kWidening<W, Uh, H, multiply>, {16, kByte}},
};
// clang-format on

Words secondSource(Lifter& in, const Spread& spread) {
  const size_t source = in.sourceCount() - 1;
  const unsigned bits = spread.laneBits;
  if (bits == 0 || in.source(source).kind != Operand::Kind::General) return vectorSource(in, source);
  if (!spread.from) return splat(in[source] & (bits - 1), bits);
  const Words pattern = makeWords(2, [&](size_t piece) {
    return pack(bits, 64 / bits, [&](unsigned i) {
      return lane(in[source], *spread.from, (piece * 64 / bits + i) % (32 / spread.from->bits));
    });
  });
  return makeWords(kVectorSlots, [&](size_t piece) { return pattern[piece % 2]; });
}

/// Gives zeros if the instruction has none.
Words takeAccumulator(Lifter& in) {
  if (in.sourceCount() < 3) return Words(size_t{2} * kVectorSlots, in.word(0));
  Words accumulator = vectorSource(in, 0);
  in.dropFirstSource();
  return accumulator;
}

Words compute(const Functions& functions, const Words& a, const Words& b, const Words& accumulator) {
  return makeWords(a.size() * (functions.odd != nullptr ? 2 : 1), [&](size_t piece) {
    const size_t source = piece % a.size();
    return call(piece == source ? functions.even : functions.odd, a[source], b[source], accumulator[piece]);
  });
}

Words computeRow(Lifter& in, const Row& row) {
  const Words accumulator = takeAccumulator(in);
  const Words a = vectorSource(in, 0);
  return compute(row.functions, a, secondSource(in, row.spread), accumulator);
}

void liftAccumulatingComparison(Lifter& in, const Row& row, ir::Opcode combine) {
  const Words earlier = takeAccumulator(in);
  const Words found = computeRow(in, row);
  setVector(in, makeWords(kVectorSlots, [&](size_t i) { return apply(combine, earlier[i], found[i]); }));
}

void liftConditional(Lifter& in, const Row& row) {
  const Words predicate = vectorSource(in, 0);
  in.dropFirstSource();
  const Words changed = computeRow(in, row), old = vectorSource(in, 0);
  const bool negated = in.instruction().name.ends_with("nq");
  setVector(in, makeWords(kVectorSlots, [&](size_t i) {
              return negated ? blend(predicate[i], old[i], changed[i]) : blend(predicate[i], changed[i], old[i]);
            }));
}

void liftDualProduct(Lifter& in, const Row& row) {
  Words sums = takeAccumulator(in);
  const Words pair = vectorSource(in, 0), factorPair = vectorSource(in, 1);
  for (const unsigned half : {0, 1}) {
    const auto halfOf = [&](const Words& words) {
      return makeWords(kVectorSlots, [&](size_t i) { return words[size_t{half} * kVectorSlots + i]; });
    };
    const auto scalarFactor = [&](unsigned i) { return lane(in[1], kByte, i % 2 * 2 + half); };
    const unsigned bits = row.spread.laneBits;
    const Words factors = bits == 0 ? halfOf(factorPair) : Words(kVectorSlots, pack(bits, 64 / bits, scalarFactor));
    sums = compute(row.functions, halfOf(pair), factors, sums);
  }
  setVector(in, sums);
}

/// The two steps of a full 32x32 multiplication. The low vector gathers the halves that the high one shifts out.
void liftWideProduct(Lifter& in) {
  const bool isSecond = in.sourceCount() == 3;
  const Words old = takeAccumulator(in), a = vectorSource(in, 0), b = vectorSource(in, 1);
  const Functions low{isSecond ? oddProductAccumulated<false, 0> : mixed<W, W, Uh, multiply>};
  const Functions high{isSecond ? oddProductAccumulated<false, 16> : mixed<W, W, Uh, highProduct<16>>};
  const Words carried(old.begin() + kVectorSlots, old.end());
  const Words shiftedOut = compute(low, a, b, carried);
  const Words gathered = makeWords(kVectorSlots, [&](size_t i) {
    return blend(a[0].constant(0xffff0000ffff0000), shiftedOut[i] << 16, wide(old[i]) >> 16);
  });
  setVector(in, concatenate(gathered, compute(high, a, b, carried)));
}

/// Shifts each word across 64 bits, over the accumulator's word in both halves, and gives one half.
template <unsigned kWhich>
uint64_t shiftInto(uint64_t a, uint64_t b, uint64_t accumulator) {
  return makePiece<Uw, false>([&](unsigned i) -> int64_t {
    const int64_t word = elementOf<W>(a, i) << 32,
                  kept = elementOf<Uw>(accumulator, i) << 32 | elementOf<Uw>(accumulator, i);
    const int64_t amount = signExtend(elementOf<W>(b, i), 7), lowWord = UINT32_MAX;
    if (amount == -64) return 0;
    const int64_t result =
        amount < 0 ? word << -amount | (kept & lowWord << -amount) : word >> amount | (kept & lowWord >> amount);
    return result >> (32 * kWhich);
  });
}

void liftShiftInto(Lifter& in) {
  const Words pair = takeAccumulator(in), a = vectorSource(in, 0), b = vectorSource(in, 1);
  setVector(in, concatenate(compute({shiftInto<0>}, a, b, pair), compute({shiftInto<1>}, a, b, pair)));
}

/// Gives either the sums or the carries out. The carry in is each word's first predicate bit.
template <typename Lane, bool kGivesCarry>
uint64_t addWithCarry(uint64_t a, uint64_t b, uint64_t carries) {
  return makePiece<Lane, std::is_signed_v<Lane>>([&](unsigned i) {
    const int64_t sum = elementOf<Lane>(a, i) + elementOf<Lane>(b, i) + (elementOf<Lane>(carries, i) & 1);
    return kGivesCarry ? -(sum >> 32) : sum;
  });
}

void liftAddWithCarry(Lifter& in) {
  const bool subtracts = in.instruction().nameHas("sub");
  const Words a = vectorSource(in, 0), second = vectorSource(in, 1);
  const Words b = makeWords(kVectorSlots, [&](size_t i) { return subtracts ? ~second[i] : second[i]; });
  const Words carries = in.sourceCount() == 3 ? vectorSource(in, 2) : splat(in.word(subtracts ? 1 : 0), 32);
  if (in.instruction().nameHas("sat")) return setVector(in, compute({addWithCarry<W, false>}, a, b, carries));
  setVector(in, compute({addWithCarry<Uw, false>}, a, b, carries));
  setVector(in, compute({addWithCarry<Uw, true>}, a, b, carries), 1);
}

}  // namespace

void addVectorArithmeticForms(Forms& forms) {
  const auto add = [&](const Row& row, std::string_view suffix, std::function<void(Lifter&)> lift) {
    forms.add(std::string("V6_").append(row.names).append(suffix), Class::Vector, std::move(lift));
  };
  for (const Row& row : kRows) add(row, "", [&row](Lifter& in) { setVector(in, computeRow(in, row)); });
  for (const Row& row : kComparisons) {
    add(row, "", [&row](Lifter& in) { setVector(in, computeRow(in, row)); });
    add(row, "_and", [&row](Lifter& in) { liftAccumulatingComparison(in, row, ir::Opcode::And); });
    add(row, "_{or,acc}", [&row](Lifter& in) { liftAccumulatingComparison(in, row, ir::Opcode::Or); });
    add(row, "_xor", [&row](Lifter& in) { liftAccumulatingComparison(in, row, ir::Opcode::Xor); });
  }
  for (const Row& row : kConditional) add(row, "{q,nq}", [&row](Lifter& in) { liftConditional(in, row); });
  for (const Row& row : kDualProducts) add(row, "", [&row](Lifter& in) { liftDualProduct(in, row); });
  forms.add("V6_vmpyewuh_64 V6_vmpyowh_64_acc", Class::Vector, liftWideProduct);
  forms.add("V6_vasr_into", Class::Vector, liftShiftInto);
  forms.add("V6_v{add,sub}carry{,o} V6_vaddcarrysat", Class::Vector, liftAddWithCarry);
}

}  // namespace stickler::isa::hexagon
