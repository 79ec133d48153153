#pragma once

#include <unordered_map>
#include <vector>

#include "check/align/alignment.h"
#include "check/align/lookahead.h"
#include "check/align/matcher.h"

// What the source has as one access may be several, in any order and of any width:
//   volatile struct { int a, b; } s;  s = other;
// and the accesses of one expression may come in any order:
//   sum = left + right;
// So some events of each build can stand for one another as a group.
namespace stickler::check {

/// Some of the reference's effects, and the candidate's that stand for them. Indices count from the first of each.
struct Group {
  uint32_t reference = 0, candidate = 0;
  /// The candidate's that belong to it. The others are plain accesses in between.
  std::vector<uint32_t> members;
  /// The reference's that have a byte which the candidate does not access.
  std::vector<uint32_t> lost;
  /// The first of each build that put different values in one byte.
  std::optional<std::pair<uint32_t, uint32_t>> otherValue;
  /// The first two of the reference's separate accesses that have changed places.
  std::optional<std::pair<uint32_t, uint32_t>> crossed;
  /// Only a VLIW packet leaves the order of those two open.
  bool crossedInPacket = false;
  Cost cost;
};

class GroupFinder {
 public:
  GroupFinder(Lookahead& reference, Lookahead& candidate, const Matcher& matcher, const Locator& referenceLocator,
              const Watchlist& watchlist)
      : reference_(reference),
        candidate_(candidate),
        matcher_(matcher),
        locator_(referenceLocator),
        watchlist_(watchlist) {}

  struct Limits {
    /// How many effects of each there are to take.
    size_t reference = 0, candidate = 0;
    /// The candidate has more to give, so a group that it has only begun is no error.
    bool waits = false;
    /// The source may be read, which takes a while the first time.
    bool asksSource = false;
  };

  /// Those that start at these effects.
  std::vector<Group> find(size_t ours, size_t theirs, const Limits& limits) const;

  /// Its type, its label or its function shows that the reference's access is a part of a larger one.
  bool isPiece(const Effect& effect) const;

 private:
  class Search;

  Lookahead& reference_;
  Lookahead& candidate_;
  const Matcher& matcher_;
  const Locator& locator_;
  const Watchlist& watchlist_;
  /// How many effects make up the access at a position, or 0 for a scalar. It holds for one set of limits.
  mutable std::unordered_map<uint64_t, uint32_t> pieceCounts_;
  mutable std::pair<uint64_t, bool> pieceCountsFor_;
};

}  // namespace stickler::check
