#pragma once

#include <array>
#include <unordered_set>
#include <utility>
#include <vector>

#include "check/align/matcher.h"

namespace stickler::check {

/// One effect, as each build made it.
struct Pair {
  Effect reference, candidate;
};

/// Two device accesses in a row, between which the reference takes far longer than the candidate.
struct Pause {
  Pair before, after;
  /// In the reference's packets: the middle of the longest stretch that no handler interrupts.
  uint64_t middle = 0;
};

/// The stretch between two pairs of effects, in which the reference runs a fence.
struct FenceGap {
  struct Side {
    /// In retired packets: when each of the two effects was made.
    uint64_t start = 0, end = 0;
    /// What the first one's .aq stands for, and the second one's .rl.
    Fences opening, closing;
  };
  /// By Role.
  std::array<Side, 2> sides;
  /// Among the reference's effects.
  uint64_t position = 0;
  /// The candidate has not as many of each kind.
  bool hasOtherFences = false;
};

/// The first few matched effects of the kinds that a second run has to look at more closely.
class Landmarks {
 public:
  explicit Landmarks(const Subjects& subjects) : subjects_(subjects) {}

  void see(const Effect& reference, const Effect& candidate) {
    const bool isAtDevice = subjects_.kindOf(reference.subject) == Subject::Kind::Device;
    if (!reference.isAccess() || isAtDevice) consider(reference, candidate);
    if (isAtDevice || open_) followPause(reference, candidate);
    const uint64_t site = raw(reference.pc) ^ raw(candidate.pc) << 32;
    if (std::exchange(recentSites_[(raw(reference.pc) + raw(candidate.pc)) / 2 % recentSites_.size()], site) != site)
      noteSite(site, {reference, candidate});
    lastRetired_ = {reference.retired, candidate.retired};
  }

  std::vector<Pair> counterReads;
  /// Counter reads and markers.
  std::vector<Pair> fences;
  /// Interrupts that the reference waited much longer for than the candidate could.
  std::vector<Pair> earlyInterrupts;
  std::optional<Pair> firstInterrupt, lastInterrupt;
  std::vector<Pause> pauses;
  /// The first of each two places that have made a pair.
  std::vector<Pair> sites;

 private:
  void noteSite(uint64_t site, const Pair& pair);
  void followPause(const Effect& reference, const Effect& candidate);
  void consider(const Effect& reference, const Effect& candidate);
  bool comesEarly(const Effect& reference, const Effect& candidate) const;

  const Subjects& subjects_;
  uint64_t handlerEnd_ = 0;
  std::pair<uint64_t, uint64_t> lastRetired_;
  /// From the last effect outside a handler, if that was at a device. Its lengths leave the handlers out.
  struct OpenPause {
    Pair before;
    uint64_t ours = 0, theirs = 0, longest = 0, middle = 0;
  };
  std::optional<OpenPause> open_;
  std::array<uint64_t, 256> recentSites_{};
  std::unordered_set<uint64_t> knownSites_;
};

}  // namespace stickler::check
