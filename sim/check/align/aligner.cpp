#include "check/align/aligner.h"

#include <algorithm>
#include <csignal>
#include <set>

namespace stickler::check {
namespace {

using Ending = run::Outcome::Kind;

/// A batch of greedy steps, and how many of its last pairs an edit may still revise.
constexpr size_t kBatch = 512, kRevisablePairs = 8, kRevisableSteps = 96;
/// A window has this many required effects of each build, and at most so many in all.
constexpr size_t kWindowRequired = 48, kWindowEffects = 256;
/// An interrupt this near keeps the candidate from being run ahead, and so many extra effects mean it has gone past.
constexpr size_t kNearInterrupt = 1024, kMostOverrun = 8;
constexpr size_t kNearEffects = 8, kAnchorLength = 3;

std::pair<size_t, size_t> lengthOf(std::span<const Step> steps) {
  std::pair<size_t, size_t> length;
  for (const Step& step : steps) length = {length.first + step.reference, length.second + step.candidate};
  return length;
}

std::span<const Step> withoutRevisable(const Path& path) {
  size_t kept = path.size();
  for (size_t pairs = 0; kept != 0 && pairs < kRevisablePairs && path.size() - kept < kRevisableSteps; --kept)
    pairs += path[kept - 1].kind == Step::Kind::Pair ? 1 : 0;
  return std::span(path).first(kept);
}

/// Among errors in a row, what is lost is the likelier cause of what stands in its place.
Path withLossesFirst(Path path) {
  const auto isGap = [](const Step& step) {
    return step.cost.errors != 0 && (step.kind == Step::Kind::Drop || step.kind == Step::Kind::Add);
  };
  for (auto first = path.begin(); (first = std::find_if(first, path.end(), isGap)) != path.end();) {
    const auto last = std::find_if_not(first, path.end(), isGap);
    std::stable_partition(first, last, [](const Step& step) { return step.kind == Step::Kind::Drop; });
    first = last;
  }
  return path;
}

bool hasStoppedShort(const Lookahead& side) {
  return side.ending() && side.ending()->kind != Ending::Exited && side.ending()->kind != Ending::Paused;
}

}  // namespace

/// The next few effects of both builds.
class Aligner::Window final : public AlignmentProblem {
 public:
  explicit Window(Aligner& aligner) : aligner_(aligner) {
    for (size_t count = 0; count < kWindowRequired && ours() < std::min(kWindowEffects, aligner.boundary_);) {
      reference.required.push_back(aligner.isRequired(ours()));
      count += reference.required.back() ? 1 : 0;
    }
    reference.isOpen = ours() < aligner.boundary_ || !(aligner.awaitsInterrupt_ || aligner.endsTogether_);
    limits.reference = aligner.boundary_;
    limits.waits = aligner.awaitsInterrupt_ && aligner.boundary_ < kNearInterrupt;
    limits.candidate = limits.waits ? aligner.candidate_.size() : Lookahead::kReach;
    candidate.isOpen = true;
    while ((!limits.waits || theirs() < limits.candidate) && extend()) {
    }
  }

  size_t ours() const { return reference.required.size(); }
  size_t theirs() const { return candidate.required.size(); }

  /// Takes one more of the candidate's effects, if there is room.
  bool extend() {
    const size_t most = limits.waits ? 2 * kWindowEffects : kWindowRequired;
    if (theirs() == (limits.waits ? most : kWindowEffects) || theirsRequired_ == most) return false;
    const Effect* next = aligner_.candidate_.at(theirs());
    if (next == nullptr) {
      candidate.isOpen = hasStoppedShort(aligner_.candidate_);
      limits.waits = false;
      return false;
    }
    candidate.required.push_back(aligner_.matcher_.isRequired(*next));
    theirsRequired_ += candidate.required.back() ? 1 : 0;
    limits.candidate = std::max(limits.candidate, theirs());
    return true;
  }

  /// Most mismatches are optional effects and pieces, so it looks for those first.
  Path solve() {
    for (const bool asksSource : {false, true}) {
      limits.asksSource = asksSource;
      const std::optional<Path> path = align(*this, 0);
      if (path && (isConvincing(*path) || (asksSource && limits.waits))) return *path;
    }
    return withLossesFirst(*align(*this));
  }

  std::optional<Cost> pair(size_t mine, size_t other) const override {
    const Effect &a = *aligner_.reference_.at(mine), &b = *aligner_.candidate_.at(other);
    const Matcher::Relation relation = aligner_.matcher_.relate(a, b);
    if (relation == Matcher::Relation::None) return std::nullopt;
    const int32_t doubts = aligner_.matcher_.onSameLine(a, b) ? 0 : aligner_.matcher_.isStandIn(a, b) ? 2 : 1;
    // Another value is a likelier fault than a lost access beside a plain one.
    if (relation == Matcher::Relation::OtherValue) return Cost{.errors = 1, .doubts = doubts - 2};
    return reference.required[mine] ? Cost{.unmatched = -1, .doubts = doubts} : Cost{.doubts = doubts - 2};
  }

  std::vector<Step> groups(size_t mine, size_t other) const override {
    std::vector<Step> steps;
    for (const Group& group : aligner_.groups_.find(mine, other, limits))
      steps.push_back({Step::Kind::Group, group.reference, group.candidate, group.cost});
    const auto isResizing = [&](size_t a, size_t b) {
      return a < ours() && b < theirs() && reference.required[a] &&
             aligner_.matcher_.isResizing(*aligner_.reference_.at(a), *aligner_.candidate_.at(b));
    };
    if (!isResizing(mine, other)) return steps;
    const uint32_t ourSize = aligner_.reference_.at(mine)->size, theirSize = aligner_.candidate_.at(other)->size;
    Step resize{Step::Kind::Resize, 1, 1, {.errors = 1, .doubts = -1}};
    while (resize.candidate < ourSize / theirSize && isResizing(mine, other + resize.candidate)) ++resize.candidate;
    while (resize.reference < theirSize / ourSize && isResizing(mine + resize.reference, other)) ++resize.reference;
    steps.push_back(resize);
    return steps;
  }

  GroupFinder::Limits limits;

 private:
  /// Where all of the candidate's effects are optional, a path without errors can simply pass over them.
  bool isConvincing(const Path& path) const {
    const auto [mine, other] = lengthOf(path);
    return mine >= ours() || theirsRequired_ == kWindowRequired;
  }

  Aligner& aligner_;
  size_t theirsRequired_ = 0;
};

Aligner::End Aligner::run(bool toCandidatesEnd) {
  for (Path path; !listener_.isDone(); path.clear()) {
    reference_.tidy();
    candidate_.tidy();
    reference_.lead();
    boundary_ = findBoundary();
    const std::optional<run::Outcome>& ending = reference_.ending();
    const bool exits = ending && ending->kind == Ending::Exited && ending->status != 128 + SIGABRT;
    endsTogether_ = !awaitsInterrupt_ && (exits || toCandidatesEnd);

    const Halt halt = pairGreedily(path);
    if (!commit(halt == Halt::Boundary ? std::span(std::as_const(path)) : withoutRevisable(path)) ||
        halt == Halt::Batch)
      continue;
    boundary_ = findBoundary();
    if (const std::optional<End> end = halt == Halt::Boundary ? passBoundary() : edit()) return *end;
  }
  return End::ListenerIsDone;
}

size_t Aligner::findBoundary() {
  const std::optional<uint64_t> interrupt = candidate_.nextInterrupt(reference_.position());
  awaitsInterrupt_ = interrupt.has_value();
  return interrupt ? *interrupt - reference_.position() : reference_.size();
}

// C++ may clear an object before its constructor runs. That is no access, and a compiler drops it if it can.
bool Aligner::isRequired(size_t ours) {
  const Effect& effect = *reference_.at(ours);
  if (effect.optional) return false;
  if (effect.kind != Effect::Kind::Write || effect.value != 0) return true;
  const auto [isFill, isNew] = zeroFills_.try_emplace(effect.pc);
  for (size_t index = ours + 1; isNew && index < ours + kWindowEffects && reference_.at(index) != nullptr; ++index) {
    const Effect& later = *reference_.at(index);
    if (later.kind != effect.kind || !Matcher::overlap(effect, later)) continue;
    isFill->second = locator_.constructsAt(later, effect);
    break;
  }
  return !isFill->second;
}

/// The candidate's effect may be one of the reference's next few, out of order, in pieces or with another value.
bool Aligner::resembles(size_t ours, const Effect& theirs) {
  for (size_t index = ours; index < std::min(boundary_, ours + kNearEffects); ++index) {
    const Effect& effect = *reference_.at(index);
    if (effect.kind != theirs.kind || effect.optional) continue;
    if (matcher_.sameObject(effect, theirs)
            ? Matcher::overlap(effect, theirs)
            : matcher_.onSameLine(effect, theirs) && matcher_.mayShareObject(effect, theirs))
      return true;
  }
  return false;
}

Aligner::Halt Aligner::pairGreedily(Path& path) {
  for (size_t ours = 0, theirs = 0; path.size() < kBatch;) {
    const Effect* mine = ours < boundary_ ? reference_.at(ours) : nullptr;
    if (mine == nullptr && !endsTogether_ && theirs >= (awaitsInterrupt_ ? candidate_.size() : 0))
      return Halt::Boundary;
    // To fetch a counterpart for an optional effect might take the candidate past an interrupt's place.
    const bool mayFetch = mine == nullptr || !mine->optional || !awaitsInterrupt_ || theirs < candidate_.size();
    const Effect* other = mayFetch ? candidate_.at(theirs) : nullptr;
    if (mine == nullptr && other == nullptr) return Halt::Boundary;
    Step step{Step::Kind::Pair, 1, 1};
    if (mine != nullptr && other != nullptr && matcher_.same(*mine, *other)) {
      // A plain access of the same value may come just before the real one.
      if (other->optional && matcher_.mayPrecedeCounterpart(*mine, *other)) return Halt::Mismatch;
    } else if (mine != nullptr && mine->optional &&
               (other == nullptr || other->optional || mine->subject != other->subject)) {
      step = {Step::Kind::Drop, 1, 0};
    } else if (other != nullptr && !matcher_.isRequired(*other) && !resembles(ours, *other)) {
      step = {Step::Kind::Add, 0, 1};
    } else {
      return Halt::Mismatch;
    }
    path.push_back(step);
    ours += step.reference;
    theirs += step.candidate;
  }
  return Halt::Batch;
}

std::optional<Aligner::End> Aligner::passBoundary() {
  if (!awaitsInterrupt_) return reference_.ending() ? std::optional(End::ReferenceEnded) : std::nullopt;
  if (!candidate_.ending()) candidate_.takeInterrupt();
  if (candidate_.size() == 0 && hasStoppedShort(candidate_)) return End::CandidateStopped;
  if (candidate_.size() == 0) {
    commit(Path{{Step::Kind::Drop, 1, 0, {.errors = 1}}});
  } else if (candidate_.at(0)->kind == Effect::Kind::Interrupt) {
    commit(Path{{Step::Kind::Pair, 1, 1}});
  } else {
    commit(Path{{Step::Kind::Add, 0, 1, {.errors = matcher_.isRequired(*candidate_.at(0))}}});
  }
  return std::nullopt;
}

std::optional<Aligner::End> Aligner::edit() {
  Window window(*this);
  Path path = window.solve();
  const auto hasOverrun = [&] {
    const auto isPaired = [](const Step& step) { return step.reference != 0 && step.candidate != 0; };
    return std::cmp_greater(std::count_if(path.rbegin(), std::find_if(path.rbegin(), path.rend(), isPaired),
                                          [](const Step& step) { return step.cost.errors != 0; }),
                            kMostOverrun);
  };
  // Near an interrupt, the candidate gives one effect at a time, and only for as long as the reference's are owed.
  const auto isOwed = [&] {
    const auto& required = window.reference.required;
    return std::find(required.begin() + static_cast<ptrdiff_t>(std::min(lengthOf(path).first, window.ours())),
                     required.end(), true) != required.end();
  };
  while (window.limits.waits && isOwed() && !hasOverrun()) {
    // Once there is an error, it hardly matters if the candidate goes a little too far.
    const bool hasError = std::ranges::any_of(path, [](const Step& step) { return step.cost.errors != 0; });
    for (size_t count = hasError ? (window.ours() - lengthOf(path).first) / 4 + 1 : 1; count != 0; --count)
      window.limits.waits &= window.extend();
    path = window.solve();
  }
  if (window.limits.waits && isOwed() && (!window.reference.isOpen || addedInRow_ > kWindowRequired)) {
    window.limits.waits = window.candidate.isOpen = false;
    window.reference.isOpen = true;
    return commit(window.solve(), window.limits) ? std::optional(End::MissedInterrupt) : std::nullopt;
  }

  const bool hasAllOurs = window.ours() == boundary_ && (awaitsInterrupt_ || reference_.ending());
  const bool hasAllTheirs = candidate_.ending() && window.theirs() == candidate_.size();
  const auto [ours, theirs] = lengthOf(path);
  if ((hasAllOurs && ours >= window.ours()) || (hasAllTheirs && theirs >= window.theirs())) {
    if (!commit(path, window.limits)) return std::nullopt;
    const bool isStopped = candidate_.size() == 0 && hasStoppedShort(candidate_) && ours < boundary_;
    return isStopped ? std::optional(End::CandidateStopped) : std::nullopt;
  }
  const auto pairs =
      std::ranges::count_if(path, [](const Step& step) { return step.reference != 0 && step.candidate != 0; });
  const auto errors = std::ranges::count_if(path, [](const Step& step) { return step.cost.errors != 0; });
  if (!window.limits.waits && errors > 4 * pairs) {
    if (Path gap = skipGap(window); !gap.empty()) path = std::move(gap);
  }
  // The end of a path is shaped by the window's edge, so it is left for the next one.
  size_t count = 0;
  for (size_t mine = 0, other = 0;
       count < path.size() && (2 * mine <= ours && 2 * other <= theirs + 2 * kRevisablePairs); ++count) {
    mine += path[count].reference;
    other += path[count].candidate;
  }
  while (count < path.size() && (path[count].cost.errors != 0 || count < kRevisablePairs + 1)) ++count;
  commit(std::span(path).first(count), window.limits);
  return std::nullopt;
}

// A gap that is longer than the window, such as a loop that is gone, ends where a few effects in a row match.
Path Aligner::skipGap(const Window& window) {
  const auto anchorsAt = [&](size_t ours, size_t theirs) {
    for (size_t length = 0; length < kAnchorLength; ++length) {
      const Effect* mine = ours + length < boundary_ ? reference_.at(ours + length) : nullptr;
      const Effect* other = candidate_.at(theirs + length);
      if (mine == nullptr || other == nullptr) return length != 0 && mine == other;
      if (!matcher_.same(*mine, *other)) return false;
    }
    return true;
  };
  size_t start = 0;
  while (start < std::min(window.ours(), window.theirs()) &&
         matcher_.same(*reference_.at(start), *candidate_.at(start)))
    ++start;
  Path path(start, {Step::Kind::Pair, 1, 1});
  const auto skip = [&](bool ours, size_t count) {
    for (size_t index = start; index < start + count; ++index) {
      path.push_back(ours ? Step{Step::Kind::Drop, 1, 0, {.errors = isRequired(index)}}
                          : Step{Step::Kind::Add, 0, 1, {.errors = matcher_.isRequired(*candidate_.at(index))}});
    }
    return path;
  };
  const size_t furthest = awaitsInterrupt_ ? boundary_ : Lookahead::kReach;
  for (size_t gap = 1; start + gap + kAnchorLength < furthest; ++gap) {
    if (anchorsAt(start + gap, start)) return skip(true, gap);
    if (anchorsAt(start, start + gap)) return skip(false, gap);
  }
  // Then one build is in a long loop, and that has the fewer places in its code.
  std::set<GuestAddress> mine, other;
  for (size_t index = start; index < window.ours(); ++index) mine.insert(reference_.at(index)->pc);
  for (size_t index = start; index < window.theirs(); ++index) other.insert(candidate_.at(index)->pc);
  if (!window.reference.isOpen || (window.candidate.isOpen && other.size() < mine.size()))
    return skip(false,
                (awaitsInterrupt_ ? window.theirs() : std::min(candidate_.size(), Lookahead::kReach / 2)) - start);
  return skip(true, std::max(window.ours(), boundary_ / 2) - start);
}

// A pair shows that its bytes are volatile, also to the accesses just before it.
void Aligner::claimPairs(std::span<const Step> steps) {
  size_t ours = 0, theirs = 0;
  for (const Step& step : steps) {
    for (size_t index = 0; step.candidate != 0 && index < step.reference; ++index)
      matcher_.claim(*reference_.at(ours + index), {candidate_.at(theirs), step.candidate});
    ours += step.reference;
    theirs += step.candidate;
  }
}

bool Aligner::commit(std::span<const Step> steps, const GroupFinder::Limits& limits) {
  claimPairs(steps);
  GroupFinder::Limits left = limits;
  for (const Step& step : steps) {
    if (listener_.isDone()) return false;
    const Effect* ours = step.reference != 0 ? reference_.at(0) : nullptr;
    const Effect* theirs = step.candidate != 0 ? candidate_.at(0) : nullptr;
    switch (step.kind) {
      case Step::Kind::Pair: listener_.onPair(*ours, *theirs); break;
      case Step::Kind::Drop: listener_.onDrop(*ours, step.cost.errors != 0); break;
      case Step::Kind::Add:
        // A pair may have shown since that its bytes are volatile.
        if (step.cost.errors == 0 && matcher_.isRequired(*theirs) && &step != steps.data()) return false;
        listener_.onAdd(*theirs, matcher_.isRequired(*theirs));
        break;
      case Step::Kind::Resize: listener_.onResize({ours, step.reference}, {theirs, step.candidate}); break;
      case Step::Kind::Group: {
        const std::vector<Group> groups = ours != nullptr ? groups_.find(0, 0, left) : std::vector<Group>();
        const auto group = std::ranges::find_if(groups, [&](const Group& found) {
          return found.reference == step.reference && found.candidate == step.candidate;
        });
        if (group == groups.end()) return false;
        listener_.onGroup(*group, {ours, step.reference}, {theirs, step.candidate});
      }
    }
    if (step.candidate != 0) addedInRow_ = step.reference != 0 ? 0 : addedInRow_ + step.cost.errors;
    reference_.drop(step.reference);
    candidate_.drop(step.candidate);
    left.reference -= step.reference;
    left.candidate -= step.candidate;
  }
  return true;
}

}  // namespace stickler::check
