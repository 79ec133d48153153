#pragma once

#include <unordered_map>

#include "check/align/values.h"
#include "check/pass/locator.h"
#include "check/record/watchlist.h"

namespace stickler::check {

/// Decides whether an effect of the reference and one of the candidate are the same. The reference's comes first.
class Matcher {
 public:
  Matcher(const Watchlist& watchlist, const Locator& reference, const Locator& candidate, const Values& comparer)
      : values(comparer), watchlist_(watchlist), reference_(reference), candidate_(candidate) {}

  const Values& values;

  /// Bit for bit, which is how nearly all effects match.
  static bool identical(const Effect& a, const Effect& b) {
    return a.kind == b.kind && a.size == b.size && a.subject == b.subject && a.offset == b.offset &&
           a.operands == b.operands && ((a.value ^ b.value) & ~a.timedBits) == 0 && a.label == b.label &&
           a.isAtomicInstruction == b.isAtomicInstruction;
  }
  /// Both touch some byte of one subject.
  static bool overlap(const Effect& a, const Effect& b) {
    return a.subject == b.subject && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
  }

  /// They name the same object, so their offsets can be compared.
  bool sameObject(const Effect& ours, const Effect& theirs) const;
  /// One of them has no name that the other must have too, so only their widths, values and order can pair them.
  bool mayShareObject(const Effect& ours, const Effect& theirs) const;

  enum class Relation : uint8_t { None, OtherValue, Same };
  /// What a read of a named object gives is not the compiler's doing, so it does not count here.
  Relation relate(const Effect& ours, const Effect& theirs) const;
  bool same(const Effect& ours, const Effect& theirs) const {
    return identical(ours, theirs) || relate(ours, theirs) == Relation::Same;
  }
  /// They go to some of the same bytes in the same direction, with another width or offset.
  bool isResizing(const Effect& ours, const Effect& theirs) const;
  bool onSameLine(const Effect& ours, const Effect& theirs) const;
  /// Nothing but its width, value and order says that the candidate's access is the volatile one.
  bool isStandIn(const Effect& ours, const Effect& theirs) const;
  /// The candidate's optional access is equal, but comes from elsewhere, so a later one may fit better.
  bool mayPrecedeCounterpart(const Effect& ours, const Effect& theirs) const;

  /// One of these is its counterpart. If that is in untyped memory, its bytes are now known to be volatile.
  void claim(const Effect& ours, std::span<const Effect> theirs);
  /// It is a fault if the reference lacks it.
  bool isRequired(const Effect& theirs) const { return !theirs.optional || (!claims_.empty() && breaksClaim(theirs)); }

 private:
  struct Claim {
    GuestAddress referenceAddress{};
    /// In the candidate's packets.
    uint64_t since = 0;
    /// The reference's volatile accesses to it.
    std::set<GuestAddress> sites;
  };

  bool isPlainLoadBeside(const Effect& ours, const Effect& theirs) const;
  bool breaksClaim(const Effect& theirs) const;
  Subject::Kind kindOf(const Effect& effect) const { return watchlist_.subjects.kindOf(effect.subject); }

  const Watchlist& watchlist_;
  const Locator& reference_;
  const Locator& candidate_;
  /// By the candidate's address.
  std::unordered_map<GuestAddress, Claim> claims_;
};

}  // namespace stickler::check
