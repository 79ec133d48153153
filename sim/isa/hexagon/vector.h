#pragma once

#include <limits>

#include "isa/hexagon/lifter.h"

namespace stickler::isa::hexagon {

/// An HVX vector, pair or predicate, in pieces of 64 bits from the lowest up.
using Words = std::vector<Term>;

/// A general register stands for a vector that has it in every word.
Words vectorSource(Lifter& in, size_t index);
void setVector(Lifter& in, const Words& words, size_t result = 0);
/// A vector that has the low bits of the value in every lane.
Words splat(Term value, unsigned laneBits);

template <typename Make>
Words makeWords(size_t count, Make make) {
  Words words;
  words.reserve(count);
  for (size_t index = 0; index < count; ++index) words.push_back(make(index));
  return words;
}

inline Words concatenate(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Takes the bytes of `a` where the predicate is set.
inline Term blend(Term predicate, Term a, Term b) { return b ^ ((a ^ b) & predicate); }

// What follows runs with the guest, in the pure functions that work on one piece.

template <typename Element>
constexpr unsigned kElementBits = 8 * sizeof(Element);

template <typename Element>
constexpr int64_t elementOf(uint64_t piece, unsigned index) {
  return static_cast<Element>(piece >> (index * kElementBits<Element>));
}

template <typename Element, bool kSaturates, typename Make>
constexpr uint64_t makePiece(Make make) {
  using Limits = std::numeric_limits<Element>;
  uint64_t piece = 0;
#pragma GCC unroll 8
  for (unsigned index = 0; index < 8 / sizeof(Element); ++index) {
    const int64_t value = kSaturates ? std::clamp<int64_t>(make(index), Limits::min(), Limits::max()) : make(index);
    piece |= uint64_t{static_cast<std::make_unsigned_t<Element>>(value)} << (index * kElementBits<Element>);
  }
  return piece;
}

}  // namespace stickler::isa::hexagon
