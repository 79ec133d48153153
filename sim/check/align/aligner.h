#pragma once

#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "check/align/doubts.h"
#include "check/align/edit.h"
#include "check/align/journal.h"
#include "check/align/landmarks.h"

namespace stickler::check {

/// Walks both streams of effects in step. At a difference it has the rules name it, gets back in step and goes on.
class Aligner {
 public:
  enum class End : uint8_t {
    /// The reference has no more effects; the candidate may have.
    ReferenceEnded,
    /// The candidate has stopped short, by a trap, a spin or a limit.
    CandidateStopped,
    EffectLimit,
    /// A trap of the candidate's has been reported, and all that follows is its consequence.
    Trapped,
    /// The candidate makes the same few effects for ever.
    Runaway,
    /// An interrupt came within an expression whose order the candidate changed.
    Torn,
    TooDifferent,
  };

  Aligner(Evidence& evidence, ReferenceLookahead& reference, CandidateLookahead& candidate, Journal& journal,
          Landmarks& landmarks)
      : evidence_(evidence), reference_(reference), candidate_(candidate), journal_(journal), landmarks_(landmarks) {}

  End run(uint64_t effectLimit);
  /// After a reference that ran to its end: whatever else the candidate does is extra.
  End finishCandidate();

  uint64_t compared() const { return compared_; }
  /// By subject.
  const std::vector<bool>& touched() const { return touched_; }
  /// The first few positions in the reference at which something differed.
  const std::set<uint64_t>& differences() const { return differences_; }
  /// An access to a local or to unnamed memory was not found, which a wider search of the candidate may put right.
  bool lostLocal() const { return lostLocal_; }
  const Doubts& doubts() const { return doubts_; }
  /// By Role: the first trap that was reported.
  const std::array<std::optional<Effect>, 2>& traps() const { return traps_; }

 private:
  /// An effect that has no counterpart so far.
  struct Loose {
    Effect effect;
    /// What the other build did in its place.
    std::optional<Effect> crossed;
    Journal::Ticket ticket;
  };
  /// An access of the candidate's that was taken for a plain one.
  struct Passed {
    Effect effect;
    /// The last of the reference's effects that had been dealt with by then.
    uint64_t position;
  };

  static constexpr uint64_t kMatchesToCloseGap = 3;

  template <typename Queue, typename Value>
  static void pushBounded(Queue& queue, Value&& value, size_t most) {
    if (queue.size() == most) queue.pop_front();
    queue.push_back(std::forward<Value>(value));
  }

  void discountZeroFill();
  void match(const Effect& ours, const Effect& theirs);
  void accept(const Effect& reference, const Effect& candidate);
  void count(const Effect& reference);
  void noteDifference();
  void noteTrap(Role role, const Effect& trap);
  std::optional<End> resolve();
  std::optional<End> resolveTrap();
  std::optional<End> edit();
  bool isTorn() const;

  bool resolvePlain(const Effect& ours, const Effect& theirs);
  void pass();
  bool recoverPassed();
  bool returnToPieces();
  bool recoverHoisted();
  bool recoverNarrowed();
  bool isPassedPiece() const;
  /// The candidate has gone past the reference's next effect, among accesses that may be plain.
  bool hasPassedLaterEffect() const;
  std::deque<Passed>::const_iterator firstFresh() const {
    return passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_);
  }

  void apply(const Stretch& stretch);
  void changeValue();
  void reportValue(const Effect& theirs);
  void loseReference(Severity severity);
  void gainCandidate();
  void reorder(const Loose& earlier, const Effect& effect, bool sunk);

  Evidence& evidence_;
  ReferenceLookahead& reference_;
  CandidateLookahead& candidate_;
  Journal& journal_;
  Landmarks& landmarks_;
  Doubts doubts_{evidence_};

  uint64_t compared_ = 0;
  std::vector<bool> touched_;
  std::set<uint64_t> differences_;
  std::array<std::optional<Effect>, 2> traps_;
  bool lostLocal_ = false;

  std::deque<Loose> missing_, extra_;
  std::deque<Passed> passed_;
  /// The reference's accesses whose match may have been a plain one, so that the true one may still come.
  std::deque<Effect> looselyMatched_;
  /// The passed accesses that came after the last match.
  size_t freshlyPassed_ = 0;
  /// What was decided for these instructions before, so that a loop needs no search each time round.
  std::unordered_set<GuestAddress> missingAt_, extraAt_, changedAt_;
  std::unordered_map<GuestAddress, bool> zeroFills_;
  uint64_t searches_ = 0, matchesInRow_ = 0, extrasInRow_ = 0, lastMatchRetired_ = 0;
};

}  // namespace stickler::check
