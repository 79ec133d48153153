#pragma once

#include <functional>
#include <span>

#include "check/align/groups.h"

namespace stickler::check {

/// Hears the alignment, step by step. The effects are valid only during a call.
class AlignmentListener {
 public:
  virtual ~AlignmentListener() = default;

  /// Their values may differ.
  virtual void onPair(const Effect& ours, const Effect& theirs) = 0;
  virtual void onDrop(const Effect& ours, bool isRequired) = 0;
  virtual void onAdd(const Effect& theirs, bool isRequired) = 0;
  virtual void onGroup(const Group& group, std::span<const Effect> ours, std::span<const Effect> theirs) = 0;
  virtual void onResize(std::span<const Effect> ours, std::span<const Effect> theirs) = 0;
  /// It needs to hear no more.
  virtual bool isDone() const = 0;
};

/// Walks both streams of effects in step. Equal effects are paired as they come. At a mismatch it finds the cheapest
/// edit of the next few dozen, from a little way back, and hands on the first part of that.
class Aligner {
 public:
  enum class End : uint8_t {
    /// The reference has no more effects; the candidate may have.
    ReferenceEnded,
    /// The candidate has stopped short, by a trap, a spin or a limit.
    CandidateStopped,
    /// It has gone past the place of an interrupt without the effects that come before that.
    MissedInterrupt,
    ListenerIsDone,
  };

  Aligner(ReferenceLookahead& reference, CandidateLookahead& candidate, Matcher& matcher, const GroupFinder& groups,
          const Locator& referenceLocator, AlignmentListener& listener)
      : reference_(reference),
        candidate_(candidate),
        matcher_(matcher),
        groups_(groups),
        locator_(referenceLocator),
        listener_(listener) {}

  /// With `toCandidatesEnd`, whatever the candidate does after the reference's end is extra. That always holds for a
  /// reference that exits.
  End run(bool toCandidatesEnd = false);

 private:
  class Window;
  enum class Halt : uint8_t { Batch, Mismatch, Boundary };

  /// How many of the reference's effects come before its next interrupt, or are at hand.
  size_t findBoundary();
  bool isRequired(size_t ours);
  bool resembles(size_t ours, const Effect& theirs);
  Halt pairGreedily(Path& path);
  std::optional<End> edit();
  std::optional<End> passBoundary();
  Path skipGap(const Window& window);
  void claimPairs(std::span<const Step> steps);
  /// False if it stopped short.
  bool commit(std::span<const Step> steps, const GroupFinder::Limits& limits = {});

  ReferenceLookahead& reference_;
  CandidateLookahead& candidate_;
  Matcher& matcher_;
  const GroupFinder& groups_;
  const Locator& locator_;
  AlignmentListener& listener_;

  size_t boundary_ = 0, addedInRow_ = 0;
  bool awaitsInterrupt_ = false, endsTogether_ = false;
  std::unordered_map<GuestAddress, bool> zeroFills_;
};

}  // namespace stickler::check
