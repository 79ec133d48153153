// HVX loads, stores, logic, selection and permutation.

#include <utility>

#include "isa/hexagon/forms.h"
#include "isa/hexagon/vector.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using Kind = Operand::Kind;

size_t piecesOf(const Operand& operand) { return operand.kind == Kind::VectorPair ? 2 * kVectorSlots : kVectorSlots; }

/// A pair whose low half is an odd register is reversed.
ir::Register slotOf(const Operand& operand, size_t piece) {
  if (operand.kind == Kind::VectorPredicate) return vectorPredicateSlot(operand.value, piece);
  return vectorSlot(operand.value ^ (piece / kVectorSlots), piece % kVectorSlots);
}

/// Also steps the pointer. `vmem` ignores the address's low bits, and `vmemu` does not.
Term vectorAddress(Lifter& in, size_t baseSource) {
  const Instruction& instruction = in.instruction();
  const Term step = instruction.name.ends_with("_ppu") ? in[baseSource + 1] : in[baseSource + 1] * kVectorBytes;
  Term address = in[baseSource];
  if (instruction.name.ends_with("_ai")) {
    address = address + step;
  } else {
    in.setResult(address + step, instruction.results.size() - 1);
  }
  return instruction.nameHas("32Ub") ? address : address & -kVectorBytes;
}

void liftLoad(Lifter& in) {
  const Term address = vectorAddress(in, 0);
  const Words words = makeWords(kVectorSlots, [&](size_t i) { return in.load(address, 8 * i, {8}); });
  const bool isTemporary = in.instruction().nameHas("_tmp_");
  if (!isTemporary) setVector(in, words);
  if (!isTemporary && !in.instruction().nameHas("_cur_")) return;
  for (size_t i = 0; i < kVectorSlots; ++i) {
    const ir::Register slot = slotOf(in.result(), i);
    in.forward(slot, in.guard() ? select(*in.guard(), words[i], in.read(slot, ir::Width::Bits64)) : words[i]);
  }
}

void liftStore(Lifter& in) {
  const Words words = vectorSource(in, 2);
  const Term address = vectorAddress(in, 0);
  for (size_t i = 0; i < kVectorSlots; ++i) in.store(address, 8 * i, {8}, words[i]);
}

/// Byte by byte, because the bytes that are left out must not be touched.
void liftMaskedStore(Lifter& in) {
  const Words predicate = vectorSource(in, 0), words = vectorSource(in, 3);
  const Term address = vectorAddress(in, 1);
  const Words shifts = makeWords(8, [&](size_t byte) { return in.word(8 * byte); });
  const Words bits = makeWords(8, [&](size_t byte) { return words[0].constant(uint64_t{1} << (8 * byte)); });
  for (size_t i = 0; i < kVectorSlots; ++i) {
    const Term enabled = in.instruction().nameHas("nqpred") ? ~predicate[i] : predicate[i];
    for (size_t byte = 0; byte < 8; ++byte) {
      in.store(address, 8 * i + byte, {1}, words[i] >> shifts[byte], enabled & bits[byte]);
    }
  }
}

struct Logic {
  std::string_view names;
  /// Takes the same piece of each source.
  Term (*combine)(std::span<const Term> in);
};

constexpr Logic kLogic[] = {
    {"V6_{vassign,vcmov,vncmov,lvsplatw}", [](std::span<const Term> in) { return in[0]; }},
    {"V6_{vnot,pred_not}", [](std::span<const Term> in) { return ~in[0]; }},
    {"V6_{vand,pred_and,vandqrt,vandvqv}", [](std::span<const Term> in) { return in[0] & in[1]; }},
    {"V6_{vor,pred_or}", [](std::span<const Term> in) { return in[0] | in[1]; }},
    {"V6_{vxor,pred_xor}", [](std::span<const Term> in) { return in[0] ^ in[1]; }},
    {"V6_pred_and_n", [](std::span<const Term> in) { return in[0] & ~in[1]; }},
    {"V6_pred_or_n", [](std::span<const Term> in) { return in[0] | ~in[1]; }},
    {"V6_{vandnqrt,vandvnqv}", [](std::span<const Term> in) { return ~in[0] & in[1]; }},
    {"V6_vandqrt_acc", [](std::span<const Term> in) { return in[0] | (in[1] & in[2]); }},
    {"V6_vandnqrt_acc", [](std::span<const Term> in) { return in[0] | (~in[1] & in[2]); }},
    {"V6_vmux", [](std::span<const Term> in) { return blend(in[0], in[1], in[2]); }},
};

Words combined(Lifter& in, const Logic& logic) {
  std::vector<Words> sources;
  sources.reserve(in.sourceCount());
  for (size_t index = 0; index < in.sourceCount(); ++index) sources.push_back(vectorSource(in, index));
  return makeWords(kVectorSlots, [&](size_t piece) {
    return logic.combine(makeWords(sources.size(), [&](size_t index) { return sources[index][piece]; }));
  });
}

Words swapped(Lifter& in) {
  const Words predicate = vectorSource(in, 0), a = vectorSource(in, 1), b = vectorSource(in, 2);
  return concatenate(makeWords(kVectorSlots, [&](size_t i) { return blend(predicate[i], a[i], b[i]); }),
                     makeWords(kVectorSlots, [&](size_t i) { return blend(predicate[i], b[i], a[i]); }));
}

uint64_t bytesBelow(uint64_t count, uint64_t piece, uint64_t) {
  return count <= 8 * piece ? 0 : lowMask(8 * (count - 8 * piece));
}

Words firstBytes(Term count) {
  return makeWords(kVectorSlots, [&](size_t piece) { return call(bytesBelow, count, count.constant(piece)); });
}

/// The second source below the first.
Words bothSources(Lifter& in) {
  const Words high = vectorSource(in, 0);
  return concatenate(vectorSource(in, 1), high);
}

/// The vector that starts `offset` bytes into these pieces, for an offset of at most one vector.
Words window(Words words, Term offset) {
  words.resize(size_t{3} * kVectorSlots, words.back());
  for (size_t step = kVectorSlots; step > 0; step /= 2) {
    const Term moves = offset & (8 * step);
    words = makeWords(kVectorSlots + step, [&](size_t i) { return select(moves, words[i + step], words[i]); });
  }
  const Term down = (offset & 7) * 8, one = offset.constant(1), up = ~down;
  return makeWords(kVectorSlots, [&](size_t i) { return words[i] >> down | words[i + 1] << one << up; });
}

Term byteOffset(Term amount) { return amount & (kVectorBytes - 1); }

/// Interleaves the lanes of two sources, after shifting them down to lanes half as wide.
template <typename From, typename To, bool kSaturates, bool kRounds = false>
uint64_t narrow(uint64_t odd, uint64_t even, uint64_t shift) {
  return makePiece<To, kSaturates>([&](unsigned i) {
    return (elementOf<From>(i % 2 == 0 ? even : odd, i / 2) + (kRounds ? 1 << shift >> 1 : 0)) >> shift;
  });
}

/// Likewise, but the lanes stay in order.
template <typename From, typename To, bool kSaturates>
uint64_t squeeze(uint64_t low, uint64_t high, uint64_t shift) {
  constexpr unsigned kLanes = 8 / sizeof(From);
  return makePiece<To, kSaturates>(
      [&](unsigned i) { return elementOf<From>(i < kLanes ? low : high, i % kLanes) >> shift; });
}

/// Widens the lanes of one half of a piece, and shifts them up.
template <typename From, typename To>
uint64_t spread(uint64_t piece, uint64_t half, uint64_t shift) {
  return makePiece<To, false>([&](unsigned i) { return elementOf<From>(piece >> (32 * half), i) << shift; });
}

struct Resizing {
  std::string_view names;
  ir::PureFunction function;
  /// Where a third source gives the shift, this masks it.
  unsigned shift = 0;
};

constexpr auto kShuffleBytes = narrow<uint16_t, uint8_t, false>, kShuffleHalves = narrow<uint32_t, uint16_t, false>;
constexpr auto kPackBytes = squeeze<uint16_t, uint8_t, false>, kPackHalves = squeeze<uint32_t, uint16_t, false>;
constexpr auto kUnpackBytes = spread<uint8_t, uint16_t>, kUnpackHalves = spread<uint16_t, uint32_t>;

constexpr Resizing kNarrowing[] = {
    {"V6_{vshuffeb,shuffeqh}", kShuffleBytes},
    {"V6_vshuffob", kShuffleBytes, 8},
    {"V6_{vshufeh,shuffeqw}", kShuffleHalves},
    {"V6_vshufoh", kShuffleHalves, 16},
    {"V6_vsathub", narrow<int16_t, uint8_t, true>},
    {"V6_vsatwh", narrow<int32_t, int16_t, true>},
    {"V6_vsatuwuh", narrow<uint32_t, uint16_t, true>},
    {"V6_vroundhb", narrow<int16_t, int8_t, true, true>, 8},
    {"V6_vroundhub", narrow<int16_t, uint8_t, true, true>, 8},
    {"V6_vrounduhub", narrow<uint16_t, uint8_t, true, true>, 8},
    {"V6_vroundwh", narrow<int32_t, int16_t, true, true>, 16},
    {"V6_vroundwuh", narrow<int32_t, uint16_t, true, true>, 16},
    {"V6_vrounduwuh", narrow<uint32_t, uint16_t, true, true>, 16},
    {"V6_vasrhbsat", narrow<int16_t, int8_t, true>, 7},
    {"V6_vasrhbrndsat", narrow<int16_t, int8_t, true, true>, 7},
    {"V6_vasrhubsat", narrow<int16_t, uint8_t, true>, 7},
    {"V6_vasrhubrndsat", narrow<int16_t, uint8_t, true, true>, 7},
    {"V6_vasruhubsat", narrow<uint16_t, uint8_t, true>, 7},
    {"V6_vasruhubrndsat", narrow<uint16_t, uint8_t, true, true>, 7},
    {"V6_vasrwh", narrow<int32_t, int16_t, false>, 15},
    {"V6_vasrwhsat", narrow<int32_t, int16_t, true>, 15},
    {"V6_vasrwhrndsat", narrow<int32_t, int16_t, true, true>, 15},
    {"V6_vasrwuhsat", narrow<int32_t, uint16_t, true>, 15},
    {"V6_vasrwuhrndsat", narrow<int32_t, uint16_t, true, true>, 15},
    {"V6_vasruwuhsat", narrow<uint32_t, uint16_t, true>, 15},
    {"V6_vasruwuhrndsat", narrow<uint32_t, uint16_t, true, true>, 15},
};

constexpr Resizing kPacking[] = {
    {"V6_vpackeb", kPackBytes},
    {"V6_vpackob", kPackBytes, 8},
    {"V6_vpackeh", kPackHalves},
    {"V6_vpackoh", kPackHalves, 16},
    {"V6_vpackhb_sat", squeeze<int16_t, int8_t, true>},
    {"V6_vpackhub_sat", squeeze<int16_t, uint8_t, true>},
    {"V6_vpackwh_sat", squeeze<int32_t, int16_t, true>},
    {"V6_vpackwuh_sat", squeeze<int32_t, uint16_t, true>},
};

constexpr Resizing kUnpacking[] = {
    {"V6_vunpackub", kUnpackBytes},
    {"V6_vunpackuh", kUnpackHalves},
    {"V6_vunpackb", spread<int8_t, int16_t>},
    {"V6_vunpackh", spread<int16_t, int32_t>},
};

Words narrowed(Lifter& in, ir::PureFunction function, unsigned shift) {
  const Words odd = vectorSource(in, 0), even = vectorSource(in, 1);
  const Term amount = in.sourceCount() == 3 ? in[2] & shift : in.word(shift);
  return makeWords(kVectorSlots, [&](size_t i) { return call(function, odd[i], even[i], amount); });
}

Words packed(const Words& words, ir::PureFunction function, unsigned shift) {
  const Term amount = words[0].constant(shift);
  return makeWords(words.size() / 2, [&](size_t i) { return call(function, words[2 * i], words[2 * i + 1], amount); });
}

Words unpacked(const Words& words, ir::PureFunction function, unsigned shift) {
  const std::array halves = {words[0].constant(0), words[0].constant(1)};
  const Term amount = words[0].constant(shift);
  return makeWords(2 * words.size(), [&](size_t i) { return call(function, words[i / 2], halves[i % 2], amount); });
}

Words merged(const Words& a, const Words& b, size_t offsetInB = 0) {
  return makeWords(b.size() - offsetInB, [&](size_t i) { return a[i] | b[i + offsetInB]; });
}

/// The even lanes, and then the odd ones.
Words dealt(const Words& words, ir::PureFunction function, unsigned laneBits) {
  return concatenate(packed(words, function, 0), packed(words, function, laneBits));
}

/// The reverse of dealing.
Words shuffled(const Words& words, ir::PureFunction function, unsigned laneBits) {
  return merged(unpacked(words, function, 0), unpacked(words, function, laneBits), kVectorSlots);
}

/// The bytes of a piece whose index has this bit clear.
constexpr uint64_t bytesWithout(unsigned bit) { return UINT64_MAX / ((uint64_t{1} << (8 * bit)) + 1); }

/// The stages of `vshuff` or `vdeal` that stay within a piece.
template <bool kAscending, bool kGivesHigh>
uint64_t transposeBytes(uint64_t high, uint64_t low, uint64_t control) {
  for (const unsigned stage : {0, 1, 2}) {
    const unsigned distance = kAscending ? 1U << stage : 4U >> stage;
    const uint64_t change = (control & distance) == 0 ? 0 : (low >> (8 * distance) ^ high) & bytesWithout(distance);
    high ^= change;
    low ^= change << (8 * distance);
  }
  return kGivesHigh ? high : low;
}

/// For each bit that is set in the third source, the two vectors exchange blocks of that many bytes.
template <bool kAscending>
void liftTranspose(Lifter& in) {
  Words high = vectorSource(in, 0), low = vectorSource(in, 1);
  const auto exchangeBytes = [&] {
    for (size_t i = 0; i < kVectorSlots; ++i) {
      const Term oldHigh = std::exchange(high[i], call(transposeBytes<kAscending, true>, high[i], low[i], in[2]));
      low[i] = call(transposeBytes<kAscending, false>, oldHigh, low[i], in[2]);
    }
  };
  if (kAscending) exchangeBytes();
  for (const unsigned stage : {0, 1, 2, 3}) {
    const size_t distance = kAscending ? 1U << stage : 8U >> stage;
    const Term exchanges = in[2] & (8 * distance);
    for (size_t i = 0; i < kVectorSlots; ++i) {
      if ((i & distance) != 0) continue;
      const Term oldHigh = std::exchange(high[i], select(exchanges, low[i + distance], high[i]));
      low[i + distance] = select(exchanges, oldHigh, low[i + distance]);
    }
  }
  if (!kAscending) exchangeBytes();
  if (in.result().kind == Kind::VectorPair) return setVector(in, concatenate(low, high));
  setVector(in, high);
  setVector(in, low, 1);
}

/// Each byte whose control has the distance's bit takes the byte that lies that far away.
template <unsigned kDistance>
uint64_t deltaStage(uint64_t own, uint64_t other, uint64_t control) {
  if constexpr (kDistance < 8) {
    constexpr uint64_t kLower = bytesWithout(kDistance);
    other = (own & kLower) << (8 * kDistance) | (own >> (8 * kDistance) & kLower);
  }
  const uint64_t taken = (control / kDistance & 0x0101010101010101) * 0xff;
  return (other & taken) | (own & ~taken);
}

Words routed(Lifter& in, bool ascending) {
  constexpr std::array kStages = {deltaStage<1>,  deltaStage<2>,  deltaStage<4>, deltaStage<8>,
                                  deltaStage<16>, deltaStage<32>, deltaStage<64>};
  Words words = vectorSource(in, 0);
  const Words control = vectorSource(in, 1);
  for (size_t step = 0; step < kStages.size(); ++step) {
    const size_t stage = ascending ? step : kStages.size() - 1 - step;
    words = makeWords(kVectorSlots, [&](size_t i) {
      return call(kStages[stage], words[i], words[i ^ (1U << stage >> 3)], control[i]);
    });
  }
  return words;
}

struct Permutation {
  std::string_view names;
  Words (*result)(Lifter& in);
};

constexpr Permutation kPermutations[] = {
    {"V6_lvsplatb", [](Lifter& in) { return splat(in[0], 8); }},
    {"V6_lvsplath", [](Lifter& in) { return splat(in[0], 16); }},
    {"V6_v{,c,nc}combine", bothSources},
    {"V6_vswap", swapped},
    {"V6_pred_scalar2", [](Lifter& in) { return firstBytes(byteOffset(in[0])); }},
    {"V6_pred_scalar2v2", [](Lifter& in) { return firstBytes(byteOffset(in[0] - 1) + 1); }},
    {"V6_vinsertwr",
     [](Lifter& in) {
       Words words = vectorSource(in, 0);
       words[0] = join(high(words[0]), in[1]);
       return words;
     }},
    {"V6_valignb{,i}", [](Lifter& in) { return window(bothSources(in), byteOffset(in[2])); }},
    {"V6_vlalignb{,i}", [](Lifter& in) { return window(bothSources(in), -byteOffset(in[2]) + kVectorBytes); }},
    {"V6_vror",
     [](Lifter& in) {
       const Words words = vectorSource(in, 0);
       return window(concatenate(words, words), byteOffset(in[1]));
     }},
    {"V6_vshufoeb",
     [](Lifter& in) { return concatenate(narrowed(in, kShuffleBytes, 0), narrowed(in, kShuffleBytes, 8)); }},
    {"V6_vshufoeh",
     [](Lifter& in) { return concatenate(narrowed(in, kShuffleHalves, 0), narrowed(in, kShuffleHalves, 16)); }},
    {"V6_vunpackob",
     [](Lifter& in) { return merged(vectorSource(in, 0), unpacked(vectorSource(in, 1), kUnpackBytes, 8)); }},
    {"V6_vunpackoh",
     [](Lifter& in) { return merged(vectorSource(in, 0), unpacked(vectorSource(in, 1), kUnpackHalves, 16)); }},
    {"V6_vdealb", [](Lifter& in) { return dealt(vectorSource(in, 0), kPackBytes, 8); }},
    {"V6_vdealh", [](Lifter& in) { return dealt(vectorSource(in, 0), kPackHalves, 16); }},
    {"V6_vdealb4w",
     [](Lifter& in) {
       const auto half = [&](size_t source) {
         return dealt(packed(vectorSource(in, source), kPackBytes, 0), kPackBytes, 8);
       };
       return concatenate(half(1), half(0));
     }},
    {"V6_vshuffb", [](Lifter& in) { return shuffled(vectorSource(in, 0), kUnpackBytes, 8); }},
    {"V6_vshuffh", [](Lifter& in) { return shuffled(vectorSource(in, 0), kUnpackHalves, 16); }},
    {"V6_vdelta", [](Lifter& in) { return routed(in, false); }},
    {"V6_vrdelta", [](Lifter& in) { return routed(in, true); }},
};

}  // namespace

Words splat(Term value, unsigned laneBits) {
  return Words(kVectorSlots, lane(value, {laneBits, false}, 0) * (UINT64_MAX / lowMask(laneBits)));
}

Words vectorSource(Lifter& in, size_t index) {
  const Operand& operand = in.source(index);
  if (operand.kind == Kind::General) return splat(in[index], 32);
  return makeWords(piecesOf(operand), [&](size_t piece) {
    const ir::Register slot = slotOf(operand, piece);
    return operand.isNew ? in.readLatest(slot, ir::Width::Bits64) : in.read(slot, ir::Width::Bits64);
  });
}

void setVector(Lifter& in, const Words& words, size_t result) {
  for (size_t piece = 0; piece < words.size(); ++piece) in.write(slotOf(in.result(result), piece), words[piece]);
}

void addVectorMoveForms(Forms& forms) {
  const auto add = [&](std::string_view names, std::function<Words(Lifter&)> result) {
    forms.add(names, Class::Vector, [result = std::move(result)](Lifter& in) { setVector(in, result(in)); });
  };
  for (const Logic& logic : kLogic) add(logic.names, [&logic](Lifter& in) { return combined(in, logic); });
  for (const Permutation& permutation : kPermutations) add(permutation.names, permutation.result);
  for (const Resizing& row : kNarrowing)
    add(row.names, [&row](Lifter& in) { return narrowed(in, row.function, row.shift); });
  for (const Resizing& row : kPacking) {
    add(row.names, [&row](Lifter& in) { return packed(bothSources(in), row.function, row.shift); });
  }
  for (const Resizing& row : kUnpacking) {
    add(row.names, [&row](Lifter& in) { return unpacked(vectorSource(in, 0), row.function, row.shift); });
  }
  forms.add("V6_vshuff{,vdd}", Class::Vector, liftTranspose<true>);
  forms.add("V6_vdeal{,vdd}", Class::Vector, liftTranspose<false>);
  forms.add("V6_extractw", Class::Vector,
            [](Lifter& in) { in.setResult(window(vectorSource(in, 0), byteOffset(in[1]) & -4)[0]); });

  forms.add("V6_vL32b{,_nt}{,_cur,_tmp}{,_pred,_npred}_{ai,pi,ppu} V6_vL32Ub_{ai,pi,ppu}", Class::Load, liftLoad, true);
  forms.add("V6_vS32b{,_nt}{,_new}{,_pred,_npred}_{ai,pi,ppu} V6_vS32Ub{,_pred,_npred}_{ai,pi,ppu}", Class::Store,
            liftStore, true);
  forms.add("V6_vS32b{,_nt}_{q,nq}pred_{ai,pi,ppu}", Class::Store, liftMaskedStore, true);
}

}  // namespace stickler::isa::hexagon
