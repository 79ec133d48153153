#pragma once

#include "check/effect_source.h"
#include "check/record/watchlist.h"
#include "ir/float.h"

namespace stickler::check {

/// Decides whether an effect of the reference and one of the candidate are the same. The reference's comes first.
class Matcher {
 public:
  Matcher(const Watchlist& watchlist, const EffectSource& reference, const EffectSource& candidate,
          const ir::FloatRules& floatRules)
      : watchlist_(watchlist),
        subjects_(watchlist.subjects),
        reference_(reference),
        candidate_(candidate),
        floatRules_(floatRules) {}

  /// Bit for bit, which is how nearly all effects match.
  static bool identical(const Effect& a, const Effect& b) {
    return sameShape(a, b) && a.subject == b.subject && a.offset == b.offset && a.operands == b.operands &&
           ((a.value ^ b.value) & ~a.timedBits) == 0;
  }
  static bool sameShape(const Effect& a, const Effect& b) { return a.kind == b.kind && a.size == b.size; }
  /// Both touch some byte of one subject.
  static bool overlap(const Effect& a, const Effect& b) {
    return a.subject == b.subject && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
  }

  /// What a read gives is not the compiler's doing, so it does not count here.
  bool same(const Effect& reference, const Effect& candidate) const;
  /// The same but for the value.
  bool samePlace(const Effect& reference, const Effect& candidate) const;
  /// The values are equal, or differ as two builds' addresses do.
  bool sameValue(const Effect& reference, const Effect& candidate) const;
  /// Neither has a name that the other must have too, so only their shapes, values and order can pair them.
  bool mayStandFor(const Effect& reference, const Effect& candidate) const;
  bool sameAddress(uint64_t reference, uint64_t candidate) const;
  bool onSameLine(const Effect& reference, const Effect& candidate) const;
  /// They go the same way to some of the same bytes, on the same line.
  bool overlapOnLine(const Effect& reference, const Effect& candidate) const {
    return reference.kind == candidate.kind && overlap(reference, candidate) && onSameLine(reference, candidate);
  }
  /// Optimised code may have no line at all.
  bool mayBeOnSameLine(const Effect& reference, const Effect& candidate) const;

 private:
  bool areNans(uint64_t reference, uint64_t candidate, uint8_t size) const;

  const Watchlist& watchlist_;
  const Subjects& subjects_;
  const EffectSource& reference_;
  const EffectSource& candidate_;
  const ir::FloatRules floatRules_;
};

}  // namespace stickler::check
