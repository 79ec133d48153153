// HVX's table lookups, prefix sums and histograms.

#include "isa/hexagon/vector.h"

namespace stickler::isa::hexagon {
namespace {

/// Each byte of `a` is an index, and only those in the segment that the scalar names find anything. The table `b` has
/// 32 bytes or 16 halfwords of each segment that fits, in every second element.
template <typename Entry, bool kMatches>
void lookUp(const ir::KernelArguments& in) {
  constexpr size_t kSegment = 32 / sizeof(Entry);
  const size_t segment = in.scalar % (256 / kSegment), entries = in.bytes / 2 / sizeof(Entry);
  const size_t odd = in.scalar / (in.bytes / 64) % 2;
  for (unsigned which = 0; which < sizeof(Entry); ++which) {
    makeVector<Entry>(in, which, [&](size_t i) -> int64_t {
      const size_t index = in.a[i * sizeof(Entry) + which];
      if (kMatches && index / kSegment != segment) return 0;
      return elementOf<Entry>(in.b, ((segment * kSegment + index % kSegment) & (entries - 1)) * 2 + odd);
    });
  }
}

template <typename Entry>
Lanes lookedUp(Lifter& in) {
  const std::optional<Lanes> accumulator = takeAccumulator(in, kUnsignedByte);
  VectorFile& file = in.vectors();
  const Lanes found = file.call(in.instruction().name.ends_with("_nm") ? lookUp<Entry, false> : lookUp<Entry, true>,
                                sizeof(Entry) * file.bytes, {vectorSource(in, 0), vectorSource(in, 1)}, in[2]);
  return accumulator ? *accumulator | found : found;
}

/// Each lane counts the predicate's bits up to its own last one.
template <typename Element>
void countPrefixes(const ir::KernelArguments& in) {
  size_t count = 0;
  makeVector<Element>(in, 0, [&](size_t i) {
    for (size_t byte = 0; byte < sizeof(Element); ++byte) count += in.a[i * sizeof(Element) + byte] & 1;
    return count;
  });
}

template <typename Element>
Lanes prefixSums(Lifter& in) {
  return in.vectors().call(countPrefixes<Element>, in.vectors().bytes, {vectorSource(in, 0)});
}

enum HistogramOption : uint8_t { kWeighted = 1, kWideBins = 2, kSaturates = 4, kOnlyEven = 8, kOnlyOdd = 16 };

/// The bins, `c`, are all 32 vector registers. Each 16 bytes of the samples `a` count into the same 16 bytes of those.
/// A weighted sample is a byte followed by its weight. The predicate `b` selects samples, and the scalar has the
/// options.
void countSamples(const ir::KernelArguments& in) {
  const auto has = [&](HistogramOption option) { return (in.scalar & option) != 0; };
  std::memcpy(in.result, in.c, size_t{kVectorRegisters - 1} * kLongestVector + in.bytes);
  const unsigned bits = has(kWideBins) ? 32 : 16;
  for (size_t byte = 0; byte < in.bytes; byte += has(kWeighted) ? 2 : 1) {
    const size_t sample = in.a[byte];
    if (in.b[byte] == 0 || has(sample % 2 == 0 ? kOnlyOdd : kOnlyEven)) continue;
    uint8_t* const bins = in.result + sample / 8 * kLongestVector + byte / 16 * 16;
    const size_t bin = sample % 8 * 16 / bits;
    const uint64_t count = ir::readLane(bins, bits, bin) + (has(kWeighted) ? in.a[byte + 1] : 1);
    ir::writeLane(bins, bits, bin, has(kSaturates) ? std::min<uint64_t>(count, UINT16_MAX) : count);
  }
}

void liftHistogram(Lifter& in) {
  const Instruction& instruction = in.instruction();
  VectorFile& file = in.vectors();
  if (!file.temporaryLoad) return in.breakRule("a histogram needs a .tmp load in its packet");
  unsigned options = (instruction.nameHas("whist") ? kWeighted : 0) | (instruction.nameHas("128") ? kWideBins : 0) |
                     (instruction.nameHas("sat") ? kSaturates : 0);
  if (instruction.name.ends_with('m')) options |= instruction.sources.back().value == 0 ? kOnlyEven : kOnlyOdd;
  const Lanes selected = instruction.nameHas("q") ? vectorSource(in, 0) : file.splat(in.word(1), kByte);
  const Lanes old = file.stored(0, kVectorRegisters);
  const Lanes bins = file.call(countSamples, old.bytes(), {*file.temporaryLoad, selected, old}, in.word(options));
  for (unsigned number = 0; number < kVectorRegisters; ++number) {
    file.write(number, bins.slice(number * kLongestVector, file.bytes));
  }
}

}  // namespace

void addVectorTableForms(Forms& forms) {
  addVector(forms, "vlutvvb{,i,_nm,_oracc,_oracci}", lookedUp<uint8_t>);
  addVector(forms, "vlutvwh{,i,_nm,_oracc,_oracci}", lookedUp<uint16_t>);
  addVector(forms, "vprefixqb", prefixSums<uint8_t>);
  addVector(forms, "vprefixqh", prefixSums<uint16_t>);
  addVector(forms, "vprefixqw", prefixSums<uint32_t>);
  forms.add("V6_vhist{,q} V6_vwhist256{,q}{,_sat} V6_vwhist128{,q}{,m}", Class::Vector, liftHistogram);
}

}  // namespace stickler::isa::hexagon
