#include "check/align/matcher.h"

#include <algorithm>

#include "check/align/locator.h"
#include "support/bits.h"

namespace stickler::check {
namespace {

bool isSymbol(const std::optional<Pointee>& pointee) { return pointee && !pointee->symbol.empty(); }

bool sameSymbol(const std::optional<Pointee>& a, const std::optional<Pointee>& b) {
  return isSymbol(a) && isSymbol(b) && a->symbol == b->symbol && a->offset == b->offset;
}

/// A library without debug info has no lines of its own.
const image::SourceFrame& lineOf(const EffectSource& source, const Effect& effect) {
  const image::SourceFrame& frame = source.framesAt(effect.pc).front();
  return frame.file.empty() && raw(effect.callers[0]) != 0 ? source.framesAt(effect.callers[0]).front() : frame;
}

/// Debug info need not mention a function that was inlined, so its code may pass for that of a caller.
bool isInCaller(const EffectSource& reference, const Effect& ours, const EffectSource& candidate,
                const Effect& theirs) {
  return std::ranges::any_of(ours.callers, [&](GuestAddress call) {
    return raw(call) != 0 &&
           std::ranges::count(candidate.framesAt(theirs.pc), reference.framesAt(call).front().function,
                              &image::SourceFrame::function) != 0;
  });
}

uint64_t bitsOfBytes(uint8_t bytes) {
  uint64_t bits = 0;
  for (unsigned byte = 0; byte < 8; ++byte) bits |= (bytes >> byte & 1) * (uint64_t{0xff} << (8 * byte));
  return bits;
}

}  // namespace

bool Matcher::same(const Effect& reference, const Effect& candidate) const {
  if (samePlace(reference, candidate)) return reference.kind == Effect::Kind::Read || sameValue(reference, candidate);
  return mayStandFor(reference, candidate) && sameValue(reference, candidate);
}

bool Matcher::samePlace(const Effect& reference, const Effect& candidate) const {
  return sameShape(reference, candidate) && reference.subject == candidate.subject &&
         reference.offset == candidate.offset && subjects_.kindOf(reference.subject) != Subject::Kind::Memory;
}

bool Matcher::mayStandFor(const Effect& reference, const Effect& candidate) const {
  using enum Subject::Kind;
  if (!sameShape(reference, candidate)) return false;
  const Subject::Kind ours = subjects_.kindOf(reference.subject), theirs = subjects_.kindOf(candidate.subject);
  if (ours == Memory && theirs == Memory) {
    return onSameLine(reference, candidate) ||
           !watchlist_.isInLibrary(candidate.pc, unqualified(reference_.framesAt(reference.pc).front().function));
  }
  if (ours == Memory) return theirs == Local || (theirs == Global && candidate.optional);
  if (ours != Local) return false;
  // Functions that were folded into one, and blocks that were merged, keep the names of only one of them.
  if (theirs == Local) {
    return candidate.optional ||
           (reference.subject != candidate.subject && !watchlist_.isInScope(candidate.subject, reference.pc));
  }
  if (theirs != Memory || isSymbol(candidate_.pointee(raw(candidate.address)))) return false;
  if (watchlist_.mayHoldLocal(candidate.pc, reference.subject)) return true;
  return !watchlist_.isInLibrary(candidate.pc, subjects_[reference.subject].scope) &&
         (watchlist_.isUnnamed(reference.subject) || mayBeOnSameLine(reference, candidate) ||
          isInCaller(reference_, reference, candidate_, candidate));
}

bool Matcher::sameValue(const Effect& reference, const Effect& candidate) const {
  if (reference.kind == Effect::Kind::Marker) {
    return sameAddress(reference.operands[0], candidate.operands[0]) &&
           sameAddress(reference.operands[1], candidate.operands[1]);
  }
  uint64_t differing = (reference.value ^ candidate.value) & ~(reference.timedBits | candidate.timedBits);
  if (differing == 0) return true;

  const Subject& subject = subjects_[reference.subject];
  if (subject.layout && subject.layout->hasVolatile) {
    // Padding holds anything, and so do plain members whose stores were dead.
    const image::Footprint footprint = subject.layout->footprint({reference.offset, reference.size});
    if (footprint.hasBitField && (subject.kind == Subject::Kind::Local || footprint.plainBytes != 0)) return true;
    if (footprint.volatileBytes != 0 || footprint.plainBytes == 0) differing &= bitsOfBytes(footprint.volatileBytes);
  }
  if (differing == 0 || areNans(reference.value, candidate.value, reference.size)) return true;
  if (subject.kind == Subject::Kind::Register) {
    // An interrupted pc can be anywhere, however low.
    const auto ours = reference_.pointee(reference.value), theirs = candidate_.pointee(candidate.value);
    if (ours && theirs && ours->isCode && theirs->isCode && subject.name.ends_with("pc")) return true;
  }
  return (reference.size == 0 || reference.size >= sizeof(uint32_t)) && sameAddress(reference.value, candidate.value);
}

bool Matcher::sameAddress(uint64_t reference, uint64_t candidate) const {
  if (reference == candidate) return true;
  const std::optional<Pointee> ours = reference_.pointee(reference), theirs = candidate_.pointee(candidate);
  if (!ours || !theirs) return false;
  if (sameSymbol(ours, theirs)) return true;
  if (std::min(reference, candidate) < kLeastLikelyAddress) return false;
  if (!isSymbol(ours) || !isSymbol(theirs)) return true;
  // A return address or a label has no counterpart, and the end of one object is the start of the next.
  return (ours->isCode && theirs->isCode && ours->offset + theirs->offset != 0) ||
         sameSymbol(reference_.pointee(reference - 1), candidate_.pointee(candidate - 1));
}

// A compiler that folds an invalid operation makes its own NaN, which need not be the hardware's.
bool Matcher::areNans(uint64_t reference, uint64_t candidate, uint8_t size) const {
  constexpr uint64_t kQuietSingle = 0x7fc00000, kQuietDouble = 0x7ff8000000000000;
  if (size < sizeof(float)) return false;
  const bool single = size == sizeof(float);
  return reference == (single ? floatRules_.defaultSingleNan : floatRules_.defaultDoubleNan) &&
         zeroExtend(candidate, 8U * size - 1) == (single ? kQuietSingle : kQuietDouble);
}

bool Matcher::onSameLine(const Effect& reference, const Effect& candidate) const {
  const image::SourceFrame& frame = lineOf(reference_, reference);
  return frame.line != 0 && sameLine(frame, lineOf(candidate_, candidate));
}

bool Matcher::mayBeOnSameLine(const Effect& reference, const Effect& candidate) const {
  return candidate_.framesAt(candidate.pc).front().line == 0 || onSameLine(reference, candidate);
}

}  // namespace stickler::check
