// HVX instructions that move lanes: narrowing, packing, aligning, and the shuffle and delta networks.

#include <bit>

#include "isa/hexagon/vector.h"

namespace stickler::isa::hexagon {
namespace {

/// Lanes are shifted down, rounded if the name says so, and cut to half their width.
struct Narrowing {
  std::string_view names;
  Lane from;
  /// What they saturate to, if they do.
  std::optional<Lane> range;
  /// Unless a third source gives the shift, it is zero or half of the width.
  bool keepsHigh = false;
};

// clang-format off
/// The result interleaves the two sources.
constexpr Narrowing kInterleaving[] = {
    {"{vshuffeb,shuffeqh}", kH}, {"vshuffob", kH, {}, true}, {"{vshufeh,shuffeqw,vasrwh}", kW}, {"vshufoh", kW, {}, true},
    {"vasrhb{,rnd}sat", kH, kB}, {"{vsathub,vasrhubsat,vasrhubrndsat}", kH, kUb}, {"vasr{,v}uhub{,rnd}sat", kUh, kUb},
    {"{vsatwh,vasrwhsat,vasrwhrndsat}", kW, kH}, {"vasr{,v}wuh{,rnd}sat", kW, kUh}, {"{vsatuwuh,vasruwuhsat,vasruwuhrndsat}", kUw, kUh},
    {"vroundhb", kH, kB, true}, {"vroundhub", kH, kUb, true}, {"vrounduhub", kUh, kUb, true},
    {"vroundwh", kW, kH, true}, {"vroundwuh", kW, kUh, true}, {"vrounduwuh", kUw, kUh, true},
};

/// The lanes stay in order.
constexpr Narrowing kPacking[] = {
    {"vpackeb", kH}, {"vpackob", kH, {}, true}, {"vpackeh", kW}, {"vpackoh", kW, {}, true},
    {"vpackhb_sat", kH, kB}, {"vpackhub_sat", kH, kUb}, {"vpackwh_sat", kW, kH}, {"vpackwuh_sat", kW, kUh},
};
// clang-format on

/// The even or the odd results, still in wide lanes. The even ones come from the second source, or a pair's low half.
Lanes narrowed(Lifter& in, const Narrowing& row, unsigned odd) {
  const unsigned bits = row.from.bits / 2;
  const bool isPair = in.source(0).kind == Operand::Kind::VectorPair;
  Lanes lanes = isPair ? vectorSource(in, 0, row.from).half(odd) : vectorSource(in, 1 - odd, row.from);
  if (isPair || in.sourceCount() == 3 || row.keepsHigh) {
    const Lanes amount = isPair ? vectorSource(in, 1, row.from) >> (odd * bits) & (bits - 1)
                                : lanes.filledWith(row.keepsHigh ? in.word(bits) : in[2] & (bits - 1));
    const Lanes shifted = lanes >> amount;
    const bool rounds = in.instruction().nameHas("rnd") || in.instruction().nameHas("round");
    lanes = rounds ? shifted + (lanes << 1 >> amount & 1) : shifted;
  }
  return row.range ? lanes.clamped(*row.range) : lanes;
}

Lanes interleaved(Lifter& in, const Narrowing& row) {
  const Lanes even = narrowed(in, row, 0);
  return interleave(even, narrowed(in, row, 1));
}

Lanes packed(Lifter& in, const Narrowing& row) {
  const Lane narrow{row.from.bits / 2};
  const Lanes lower = narrowed(in, row, 0), upper = narrowed(in, row, 1);
  const Lanes result = in.vectors().allocate(narrow, 2 * lower.count());
  in.vectors().copy(result.half(0), lower);
  in.vectors().copy(result.half(1), upper);
  return result;
}

template <unsigned kBits>
void liftShuffleBoth(Lifter& in) {
  const Lanes evens = interleaved(in, {.from = {kBits}});
  setPair(in, evens, interleaved(in, {.from = {kBits}, .keepsHigh = true}));
}

/// The even elements, and then the odd ones.
Lanes dealt(const Lanes& lanes, Lane type) {
  const Lanes pairs = lanes.as({2 * type.bits}), odd = pairs >> type.bits, even = pairs.to(type);
  return concatenate(even, odd.to(type));
}

/// The reverse of dealing.
Lanes shuffled(const Lanes& lanes) { return lanes.half(1).wider() << lanes.type().bits | lanes.half(0); }

/// The second source below the first.
Lanes bothSources(Lifter& in) { return concatenate(vectorSource(in, 1), vectorSource(in, 0)); }

void copyWindow(const ir::KernelArguments& in) {
  std::memcpy(in.result, in.a + in.scalar, in.bytes - in.scalar);
  std::memcpy(in.result + in.bytes - in.scalar, in.b, in.scalar);
}

/// The vector that starts `offset` bytes into two, for an offset of at most one vector.
Lanes window(const Lanes& lower, const Lanes& upper, Term offset) {
  VectorFile& file = lower.file();
  const std::optional<uint64_t> known = file.builder.constantOf(offset.value());
  return known ? concatenate(lower, upper).slice(*known, file.bytes)
               : file.call(copyWindow, file.bytes, {lower, upper}, offset);
}

Term byteOffset(Lifter& in, Term amount) { return amount & (in.vectors().bytes - 1); }

Lanes firstBytes(Lifter& in, Term count) { return onesWhere(ir::VectorFunction::Less, in.vectors().indices(), count); }

Lanes withFirstWord(Lifter& in) {
  VectorFile& file = in.vectors();
  const Lanes result = file.allocate(kW, file.bytes / 4);
  file.copy(result, vectorSource(in, 0, kW));
  file.copy(result.slice(0, 1), result.filledWith(in[1]));
  return result;
}

// The networks work on eight bytes at a time.

using Pieces = std::array<uint64_t, kLongestVector / 8>;

Pieces piecesOf(const uint8_t* vector, size_t bytes) {
  Pieces pieces{};
  std::memcpy(pieces.data(), vector, bytes);
  return pieces;
}

/// The bytes of a piece whose index has this bit clear.
uint64_t bytesWithout(size_t bit) { return bit == 1 ? 0x00ff00ff00ff00ff : bit == 2 ? 0x0000ffff0000ffff : UINT32_MAX; }

/// Calls `stage` with 1, 2, 4 and so on up to half of a vector, or with the same downwards.
template <bool kAscending, typename Stage>
void forEachDistance(size_t bytes, Stage stage) {
  for (size_t step = 1; step < bytes; step *= 2) stage(kAscending ? step : bytes / 2 / step);
}

/// For each bit that is set in the scalar, the two vectors exchange blocks of that many bytes.
template <bool kAscending>
void transpose(const ir::KernelArguments& in) {
  Pieces upper = piecesOf(in.a, in.bytes), lower = piecesOf(in.b, in.bytes);
  forEachDistance<kAscending>(in.bytes, [&](size_t distance) {
    for (size_t i = 0; (in.scalar & distance) != 0 && i < in.bytes / 8; ++i) {
      if (distance < 8) {
        const uint64_t change = (lower[i] >> (8 * distance) ^ upper[i]) & bytesWithout(distance);
        upper[i] ^= change;
        lower[i] ^= change << (8 * distance);
      } else if ((i & distance / 8) == 0) {
        std::swap(upper[i], lower[i + distance / 8]);
      }
    }
  });
  std::memcpy(in.result, lower.data(), in.bytes);
  std::memcpy(in.result + in.bytes, upper.data(), in.bytes);
}

template <bool kAscending>
void liftTranspose(Lifter& in) {
  VectorFile& file = in.vectors();
  const Lanes pair =
      file.call(transpose<kAscending>, 2 * file.bytes, {vectorSource(in, 0), vectorSource(in, 1)}, in[2]);
  if (in.result().kind == Operand::Kind::VectorPair) return setVector(in, pair);
  setVector(in, pair.half(1));
  setVector(in, pair.half(0), 1);
}

/// Each byte whose control has a distance's bit takes the byte that lies that far away.
template <bool kAscending>
void route(const ir::KernelArguments& in) {
  Pieces pieces = piecesOf(in.a, in.bytes);
  const Pieces controls = piecesOf(in.b, in.bytes);
  forEachDistance<kAscending>(in.bytes, [&](size_t distance) {
    const Pieces before = pieces;
    for (size_t i = 0; i < in.bytes / 8; ++i) {
      const uint64_t own = before[i], lower = bytesWithout(distance);
      const uint64_t other =
          distance < 8 ? (own & lower) << (8 * distance) | (own >> (8 * distance) & lower) : before[i ^ distance / 8];
      const uint64_t taken = (controls[i] >> std::countr_zero(distance) & 0x0101010101010101) * 0xff;
      pieces[i] = (other & taken) | (own & ~taken);
    }
  });
  std::memcpy(in.result, pieces.data(), in.bytes);
}

template <bool kAscending>
Lanes routed(Lifter& in) {
  return in.vectors().call(route<kAscending>, in.vectors().bytes, {vectorSource(in, 0), vectorSource(in, 1)});
}

/// `.tmp` results are for the rest of the packet, and reach no register.
void liftTemporary(Lifter& in) {
  VectorFile& file = in.vectors();
  const Lanes lower = vectorSource(in, in.sourceCount() - 1), upper = vectorSource(in, 0);
  file.forward(in.result().value, lower);
  if (in.result().kind == Operand::Kind::VectorPair) file.forward(in.result().value ^ 1, upper);
}

struct Permutation {
  std::string_view names;
  Lanes (*result)(Lifter& in);
};

constexpr Permutation kPermutations[] = {
    {"lvsplatb", [](Lifter& in) { return in.vectors().splat(in[0], kB); }},
    {"lvsplath", [](Lifter& in) { return in.vectors().splat(in[0], kH); }},
    {"v{,c,nc}combine", bothSources},
    {"pred_scalar2", [](Lifter& in) { return firstBytes(in, byteOffset(in, in[0])); }},
    {"pred_scalar2v2", [](Lifter& in) { return firstBytes(in, byteOffset(in, in[0] - 1) + 1); }},
    {"vinsertwr", withFirstWord},
    {"valignb{,i}", [](Lifter& in) { return window(vectorSource(in, 1), vectorSource(in, 0), byteOffset(in, in[2])); }},
    {"vlalignb{,i}",
     [](Lifter& in) {
       return window(vectorSource(in, 1), vectorSource(in, 0), -byteOffset(in, in[2]) + in.vectors().bytes);
     }},
    {"vror", [](Lifter& in) { return window(vectorSource(in, 0), vectorSource(in, 0), byteOffset(in, in[1])); }},
    {"vunpackb", [](Lifter& in) { return vectorSource(in, 0, kB).wider(); }},
    {"vunpackub", [](Lifter& in) { return vectorSource(in, 0, kUb).wider(); }},
    {"vunpackh", [](Lifter& in) { return vectorSource(in, 0, kH).wider(); }},
    {"vunpackuh", [](Lifter& in) { return vectorSource(in, 0, kUh).wider(); }},
    {"vunpackob", [](Lifter& in) { return vectorSource(in, 1, kUb).wider() << 8 | vectorSource(in, 0, kH); }},
    {"vunpackoh", [](Lifter& in) { return vectorSource(in, 1, kUh).wider() << 16 | vectorSource(in, 0, kW); }},
    {"vdealb", [](Lifter& in) { return dealt(vectorSource(in, 0), kUb); }},
    {"vdealh", [](Lifter& in) { return dealt(vectorSource(in, 0), kUh); }},
    {"vdealb4w",
     [](Lifter& in) {
       const Lanes lower = dealt(vectorSource(in, 1, kUh).to(kUb), kUb);
       return concatenate(lower, dealt(vectorSource(in, 0, kUh).to(kUb), kUb));
     }},
    {"vshuffb", [](Lifter& in) { return shuffled(vectorSource(in, 0, kUb)); }},
    {"vshuffh", [](Lifter& in) { return shuffled(vectorSource(in, 0, kUh)); }},
    {"vdelta", routed<false>},
    {"vrdelta", routed<true>},
};

}  // namespace

void addVectorMoveForms(Forms& forms) {
  for (const Permutation& row : kPermutations) addVector(forms, row.names, row.result);
  for (const Narrowing& row : kInterleaving)
    addVector(forms, row.names, [&row](Lifter& in) { return interleaved(in, row); });
  for (const Narrowing& row : kPacking) addVector(forms, row.names, [&row](Lifter& in) { return packed(in, row); });
  forms.add("V6_vshufoeb", Class::Vector, liftShuffleBoth<16>);
  forms.add("V6_vshufoeh", Class::Vector, liftShuffleBoth<32>);
  forms.add("V6_vshuff{,vdd}", Class::Vector, liftTranspose<true>);
  forms.add("V6_vdeal{,vdd}", Class::Vector, liftTranspose<false>);
  forms.add("V6_v{assign,combine}_tmp", Class::Vector, liftTemporary);
  forms.add("V6_extractw", Class::Vector, [](Lifter& in) {
    in.setResult(window(vectorSource(in, 0), vectorSource(in, 0), byteOffset(in, in[1]) & -4).as(kW).first());
  });
}

}  // namespace stickler::isa::hexagon
