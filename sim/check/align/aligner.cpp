#include "check/align/aligner.h"

#include <algorithm>

#include "check/align/plain.h"
#include "check/rules/rules.h"

namespace stickler::check {
namespace {

using Ending = run::Outcome::Kind;

constexpr size_t kMostLoose = 256, kMostPassed = 1024, kMostDifferences = 64;
constexpr uint64_t kMostSearches = 2000, kMostExtras = 1'000'000, kMatchesToCloseGap = 3;

template <typename Queue, typename Value>
void pushBounded(Queue& queue, Value&& value, size_t most) {
  if (queue.size() == most) queue.pop_front();
  queue.push_back(std::forward<Value>(value));
}

bool isFault(const Effect& effect) {
  return effect.kind == Effect::Kind::Trap && effect.offset != raw(ir::TrapCause::SystemCall);
}

/// A quick test, since every effect gets it.
bool isRepeatedElsewhere(const Effect& effect, const Effect* next) {
  return next != nullptr && next->subject == effect.subject && next->kind == effect.kind && next->pc != effect.pc;
}

std::optional<Effect> copyOf(const Effect* effect) { return effect != nullptr ? std::optional(*effect) : std::nullopt; }

}  // namespace

Aligner::End Aligner::run(uint64_t effectLimit) {
  while (compared_ < effectLimit) {
    reference_.tidy();
    candidate_.tidy();
    reference_.lead();
    const Effect* ours = reference_.at(0);
    if (ours == nullptr) return End::ReferenceEnded;
    if (ours->kind == Effect::Kind::Write && ours->value == 0) discountZeroFill();
    const Effect* theirs = candidate_.at(0);
    if (ours->optional && needsNoMatch(evidence_, *ours, theirs)) {
      reference_.drop();
    } else if (theirs != nullptr && isLookalike(evidence_, *ours, *theirs)) {
      pass();
    } else if (theirs != nullptr && !evidence_.matcher.samePlace(*ours, *theirs) &&
               evidence_.matcher.same(*ours, *theirs) && !evidence_.matcher.onSameLine(*ours, *theirs) &&
               isPassedPiece()) {
      takeAsPassed();
    } else if (theirs != nullptr && freshlyPassed_ == 0 && isRepeatedElsewhere(*ours, reference_.at(1)) &&
               isElidedAmongRepeats(evidence_)) {
      loseReference(Severity::Error);
    } else if (theirs != nullptr && (Matcher::identical(*ours, *theirs) || isSurelySame(evidence_, *ours, *theirs))) {
      freshlyPassed_ = 0;
      if (needsNoReference(*ours)) {
        journal_.add(FindingKind::UnitDisabled, Severity::Error, *ours,
                     [&] { return describeBrokenRule(evidence_, true, true); });
        noteTrap(Role::Candidate, *theirs);
      }
      // What a read gives can differ only through something plain, or through an earlier finding.
      const bool readDiffers = ours->value != theirs->value && ours->kind == Effect::Kind::Read &&
                               evidence_.subjects().kindOf(ours->subject) != Subject::Kind::Local &&
                               !theirs->optional && !ours->optional && differences_.empty() &&
                               !evidence_.matcher.sameValue(*ours, *theirs);
      if (readDiffers) {
        changeValue();
      } else {
        // If ours was a plain access, theirs may be the volatile one that comes next.
        const bool mayServeAgain = ours->optional;
        accept(*ours, *theirs);
        mayServeAgain ? pass() : candidate_.drop();
      }
    } else if (const std::optional<End> end = resolve()) {
      return *end;
    }
  }
  return End::EffectLimit;
}

Aligner::End Aligner::finishCandidate() {
  for (; candidate_.at(0) != nullptr; candidate_.tidy()) {
    if (evidence_.mayBePlain(*candidate_.at(0)) && !isUnexplained(evidence_, *candidate_.at(0))) {
      candidate_.drop();
    } else if (isFault(*candidate_.at(0))) {
      return *resolveTrap();
    } else {
      gainCandidate();
      if (extrasInRow_ > kMostExtras) return End::Runaway;
    }
  }
  return End::ReferenceEnded;
}

// C++ may clear an object before its constructor runs. That is no access, and a compiler drops it if it can.
void Aligner::discountZeroFill() {
  const Effect& ours = *reference_.at(0);
  const Subject& subject = evidence_.subjects()[ours.subject];
  if (subject.kind != Subject::Kind::Memory && (!subject.layout || subject.layout->isScalar())) return;
  const auto [isFill, isNew] = zeroFills_.try_emplace(ours.pc);
  for (size_t index = 1; isNew && index < kHoistReach && reference_.at(index) != nullptr; ++index) {
    const Effect& later = *reference_.at(index);
    if (later.kind != ours.kind || !Matcher::overlap(ours, later)) continue;
    isFill->second = evidence_.referenceLocator.constructsAt(later, ours);
    break;
  }
  if (isFill->second) reference_.makeNextOptional();
}

void Aligner::accept(const Effect& reference, const Effect& candidate) {
  journal_.addRow(&reference, &candidate, false);
  landmarks_.see(reference, candidate);
  if (evidence_.subjects().kindOf(reference.subject) == Subject::Kind::Local) {
    if (raw(reference.subject) >= evidence_.homes.size()) evidence_.homes.resize(evidence_.subjects().size());
    // A stand-in may have been a plain access, and then the true one is still to come.
    evidence_.homes[raw(reference.subject)] =
        candidate.subject == reference.subject ? Evidence::homeOf(candidate) : Evidence::Home{};
    if ((candidate.optional || candidate.subject != reference.subject) &&
        !evidence_.matcher.onSameLine(reference, candidate))
      pushBounded(looselyMatched_, reference, kHoistReach);
  }
  extrasInRow_ = 0;
  lastMatchRetired_ = candidate.retired;
  if (++matchesInRow_ == kMatchesToCloseGap) journal_.closeGap();
  count(reference);
}

void Aligner::count(const Effect& reference) {
  if (raw(reference.subject) >= touched_.size()) touched_.resize(evidence_.subjects().size());
  touched_[raw(reference.subject)] = true;
  ++compared_;
  reference_.drop();
}

void Aligner::noteDifference() {
  matchesInRow_ = 0;
  if (differences_.size() < kMostDifferences) differences_.insert(reference_.position());
}

void Aligner::noteTrap(Role role, const Effect& trap) {
  if (!traps_[raw(role)]) traps_[raw(role)] = trap;
}

std::optional<Aligner::End> Aligner::resolve() {
  const Effect& ours = *reference_.at(0);
  const Effect* theirs = candidate_.at(0);
  if (returnToPieces() || recoverPassed()) return std::nullopt;
  // Out of step, interrupts land anywhere, and all that they bring is a consequence.
  const bool isInterrupt =
      ours.kind == Effect::Kind::Interrupt || (theirs != nullptr && theirs->kind == Effect::Kind::Interrupt);
  if (isInterrupt && (theirs != nullptr || candidate_.ending()->kind == Ending::Exited) && journal_.hasError())
    return End::TooDifferent;

  const bool isPassable = theirs != nullptr && evidence_.mayBePlain(*theirs) &&
                          (theirs->optional || !comesSoon(evidence_, *theirs) || mayBeInitialiser(evidence_, *theirs));
  if (theirs != nullptr && !isPassable && evidence_.matcher.same(ours, *theirs)) {
    loseReference(Severity::Error);
    return std::nullopt;
  }
  if (isPassable) {
    if (evidence_.matcher.samePlace(ours, *theirs) && !theirs->optional &&
        (evidence_.matcher.onSameLine(ours, *theirs) || !mayBeInitialiser(evidence_, *theirs))) {
      changeValue();
      return std::nullopt;
    }
    const std::optional<Stretch> stretch = mayBePiece(evidence_, ours, *theirs) ? findPieces(evidence_) : std::nullopt;
    if (stretch) {
      apply(*stretch);
    } else if (evidence_.watchlist.isUnnamed(ours.subject) && isPassedPiece()) {
      takeAsPassed();
    } else {
      pass();
    }
    return std::nullopt;
  }

  for (const auto find : {findPieces, findOpenOrder}) {
    if (const std::optional<Stretch> stretch = theirs != nullptr ? find(evidence_) : std::nullopt) {
      apply(*stretch);
      return std::nullopt;
    }
  }
  if (ours.optional || isPassedPiece()) {
    reference_.drop();
    return std::nullopt;
  }
  if (recoverHoisted() || recoverNarrowed()) return std::nullopt;
  if (needsNoReference(ours)) {
    journal_.add(describeBrokenRule(evidence_, true, false));
    journal_.addRow(&ours, theirs, true);
    noteTrap(Role::Reference, ours);
    return End::Trapped;
  }
  if (isFault(ours) && reference_.size() == 1 && reference_.ending() && reference_.ending()->kind == Ending::Trapped) {
    return End::ReferenceEnded;
  }
  if (theirs == nullptr) {
    const bool stoppedShort =
        candidate_.ending()->kind != Ending::Exited && candidate_.ending()->kind != Ending::Paused;
    const auto isHoisted = [&](const Loose& loose) { return evidence_.matcher.same(ours, loose.effect); };
    if (stoppedShort && std::ranges::none_of(extra_, isHoisted)) return End::CandidateStopped;
    loseReference(Severity::Error);
    return std::nullopt;
  }
  if (isFault(*theirs)) return resolveTrap();
  if (isTorn()) return End::Torn;
  return edit();
}

std::optional<Aligner::End> Aligner::resolveTrap() {
  const Effect& trap = *candidate_.at(0);
  if (!needsNoReference(trap)) {
    size_t lost = 0;
    while (lost < kHoistReach && reference_.at(lost) != nullptr && reference_.at(lost)->isAccess()) ++lost;
    if (lost != 0 && reference_.at(lost) != nullptr && evidence_.matcher.same(*reference_.at(lost), trap)) {
      while (lost-- != 0) loseReference(Severity::Warning);
      return std::nullopt;
    }
  }
  noteDifference();
  journal_.add(needsNoReference(trap) ? describeBrokenRule(evidence_, false, true) : describeSpeculated(evidence_));
  journal_.addRow(reference_.at(0), &trap, true);
  noteTrap(Role::Candidate, trap);
  return End::Trapped;
}

std::optional<Aligner::End> Aligner::edit() {
  const Effect& ours = *reference_.at(0);
  const Effect& theirs = *candidate_.at(0);
  const Matcher& matcher = evidence_.matcher;
  Edit edit{};
  if (matcher.samePlace(ours, theirs) && changedAt_.contains(ours.pc)) {
    edit = Edit::Changed;
  } else if ((missingAt_.contains(ours.pc) && !extraAt_.contains(theirs.pc)) || hasPassedLaterEffect()) {
    edit = Edit::Missing;
  } else if (extraAt_.contains(theirs.pc) && !missingAt_.contains(ours.pc)) {
    edit = Edit::Extra;
  } else {
    candidate_.guessesPlaces = true;
    const std::optional<Stretch> stretch = evidence_.mayBePlain(theirs) ? std::nullopt : findResized(evidence_);
    if (!stretch) edit = firstEdit(evidence_);
    candidate_.guessesPlaces = false;
    if (stretch) {
      apply(*stretch);
      return std::nullopt;
    }
    if (++searches_ > kMostSearches && journal_.hasError()) return End::TooDifferent;
  }

  switch (edit) {
    case Edit::Missing:
      missingAt_.insert(ours.pc);
      loseReference(Severity::Error);
      break;
    case Edit::Extra:
      if (evidence_.mayBePlain(theirs)) {
        pass();
        break;
      }
      extraAt_.insert(theirs.pc);
      gainCandidate();
      break;
    case Edit::Changed:
      changedAt_.insert(ours.pc);
      changeValue();
      break;
  }
  return extrasInRow_ > kMostExtras ? std::optional(End::Runaway) : std::nullopt;
}

void Aligner::pass() {
  if (isUnexplained(evidence_, *candidate_.at(0))) return gainCandidate();
  // It may be plain, but it is far more likely to be the access that has just gone missing.
  if (!missing_.empty() && matchesInRow_ < kMatchesToCloseGap) {
    const Effect &lost = missing_.back().effect, &theirs = *candidate_.at(0);
    const bool isNamed = lost.subject == theirs.subject && !evidence_.watchlist.isUnnamed(lost.subject);
    if ((isNamed || theirs.retired == lastMatchRetired_) && evidence_.matcher.same(lost, theirs))
      return gainCandidate();
  }
  pushBounded(passed_, Passed{*candidate_.at(0), reference_.position()}, kMostPassed);
  freshlyPassed_ = std::min(freshlyPassed_ + 1, passed_.size());
  candidate_.drop();
}

// An access that was passed over can still be the reference's next: when an effect before it was missing, or when
// only its value kept it from matching.
bool Aligner::recoverPassed() {
  const Effect* theirs = candidate_.at(0);
  if (freshlyPassed_ == 0) return false;
  const Effect& ours = *reference_.at(0);
  const Matcher& matcher = evidence_.matcher;
  const bool lastChance = theirs == nullptr || !evidence_.mayBePlain(*theirs) || freshlyPassed_ == kMostPassed / 2;
  if (!lastChance && passed_.back().position == reference_.position()) return false;

  const auto fresh = passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_);
  auto found =
      std::find_if(fresh, passed_.end(), [&](const Passed& passed) { return matcher.same(ours, passed.effect); });
  if (found == passed_.end() && lastChance) {
    found = std::find_if(fresh, passed_.end(), [&](const Passed& passed) {
      return matcher.samePlace(ours, passed.effect)
                 ? matcher.mayBeOnSameLine(ours, passed.effect)
                 : matcher.mayStandFor(ours, passed.effect) && matcher.onSameLine(ours, passed.effect);
    });
  }
  if (found == passed_.end()) return false;
  const Effect effect = found->effect;
  freshlyPassed_ = passed_.end() - found;
  if (!ours.optional) {
    passed_.erase(found);
    --freshlyPassed_;
  }
  if (ours.kind == Effect::Kind::Write && matcher.samePlace(ours, effect) && !matcher.sameValue(ours, effect)) {
    reportValue(effect);
  } else {
    accept(ours, effect);
  }
  return true;
}

// The search for an effect that turned out to be lost may have gone past the first pieces of the next access.
bool Aligner::returnToPieces() {
  if (freshlyPassed_ == 0 || matchesInRow_ != 0 || missing_.empty() || !isPiece(evidence_)) return false;
  size_t distance = 0;
  for (size_t back = 1; back <= freshlyPassed_ && candidate_.before(back) != nullptr; ++back) {
    const auto& [effect, position] = passed_[passed_.size() - back];
    if (position == reference_.position() || effect.retired != candidate_.before(back)->retired) break;
    if (mayBeOfAccess(evidence_, 0, effect)) distance = back;
  }
  candidate_.rewind(distance);
  passed_.erase(passed_.end() - static_cast<ptrdiff_t>(distance), passed_.end());
  freshlyPassed_ -= distance;
  return distance != 0;
}

bool Aligner::recoverHoisted() {
  const Effect& ours = *reference_.at(0);
  const Effect* previous = reference_.before(1);
  if (previous == nullptr || ours.passesArgument) return false;
  const Matcher& matcher = evidence_.matcher;
  for (auto passed = passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_); passed != passed_.begin();) {
    --passed;
    const uint64_t distance = reference_.position() - passed->position;
    if (distance > kHoistReach) break;
    if (distance == 0 || !matcher.same(ours, passed->effect)) continue;
    const bool onePacket = lastMatchRetired_ == passed->effect.retired;
    bool inExpression = true, unordered = onePacket;
    for (size_t back = 1; back <= distance; ++back) {
      const Effect& crossed = *reference_.before(back);
      inExpression &=
          evidence_.referenceLocator.sameExpression(crossed, back == 1 ? ours : *reference_.before(back - 1));
      unordered &= areUnorderedInPacket(crossed, ours);
    }
    const bool open = inExpression || unordered;
    if (!open && !onePacket && !matcher.onSameLine(ours, passed->effect)) continue;

    const Severity severity = open ? Severity::Warning : Severity::Error;
    const Effect effect = passed->effect;
    passed_.erase(passed);
    if (severity == Severity::Error) noteDifference();
    journal_.add(FindingKind::Reordered, severity, ours, [&] {
      Finding finding = describeReordered(evidence_, ours, *previous, false, severity);
      finding.reference = evidence_.referenceSite();
      finding.candidate = evidence_.candidateLocator.siteOf(effect, nullptr, nullptr);
      return finding;
    });
    journal_.addRow(&ours, nullptr, true);
    count(ours);
    return true;
  }
  return false;
}

// The access is not there as it should be, but one that may be plain has a part of its bytes, and its line.
bool Aligner::recoverNarrowed() {
  const Effect& ours = *reference_.at(0);
  const auto found =
      std::find_if(passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_), passed_.end(), [&](const Passed& passed) {
        return passed.effect.size < ours.size && evidence_.matcher.overlapOnLine(ours, passed.effect);
      });
  const Effect* theirs = candidate_.at(0);
  if (found == passed_.end() || evidence_.subjects().kindOf(ours.subject) != Subject::Kind::Global ||
      isPiece(evidence_) || (theirs != nullptr && Matcher::overlap(ours, *theirs))) {
    return false;
  }
  noteDifference();
  journal_.add(FindingKind::Resized, Severity::Error, ours, [&] { return describeNarrowed(evidence_, found->effect); });
  journal_.addRow(&ours, &found->effect, true);
  freshlyPassed_ = passed_.end() - found - 1;
  count(ours);
  return true;
}

bool Aligner::isTorn() const {
  const Locator& locator = evidence_.referenceLocator;
  for (size_t index = 1; index < kHoistReach && reference_.at(index) != nullptr; ++index) {
    const Effect& next = *reference_.at(index);
    if (!locator.sameExpression(*reference_.at(index - 1), next)) break;
    if (next.kind == Effect::Kind::Interrupt)
      return evidence_.matcher.mayBeOnSameLine(*reference_.at(0), *candidate_.at(0));
  }
  return false;
}

// Pieces that may be plain accesses cannot be told from those that are, so any that covers the same bytes will do.
bool Aligner::isPassedPiece() const {
  const Effect& ours = *reference_.at(0);
  if (passed_.empty() || !isPiece(evidence_)) return false;
  if (evidence_.watchlist.isUnnamed(ours.subject)) {
    // Scalars that only share a place in the source, as in a constructor, need more than any access at all.
    const VolatileSite* site = evidence_.watchlist.siteAt(ours.pc);
    return std::any_of(passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_), passed_.end(),
                       [&](const Passed& passed) {
                         return site == nullptr || site->whole ||
                                (evidence_.matcher.mayBeOnSameLine(ours, passed.effect) &&
                                 !evidence_.candidateLocator.frameOf(passed.effect).file.empty());
                       });
  }
  // Only one that came before the last match needs its line to show that it belongs here.
  const auto isAlike = [&](const Passed& passed) {
    const Effect& theirs = passed.effect;
    // Out of scope, a shared slot goes by the name of any variable that uses it.
    const bool mayBeMisnamed = theirs.optional && evidence_.subjects().kindOf(theirs.subject) == Subject::Kind::Local &&
                               mayBeInFrame(evidence_, ours) && evidence_.matcher.mayBeOnSameLine(ours, theirs);
    return theirs.kind == ours.kind && (Matcher::overlap(ours, theirs) || mayBeMisnamed);
  };
  if (std::any_of(passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_), passed_.end(), isAlike)) return true;
  const Effect* previous = reference_.before(1);
  const bool continues = previous != nullptr && evidence_.referenceLocator.sameAccess(*previous, ours);
  const auto recent = passed_.end() - static_cast<ptrdiff_t>(std::min(passed_.size(), freshlyPassed_ + kHoistReach));
  return std::any_of(recent, passed_.end(), [&](const Passed& passed) {
    const bool inSameAccess = continues && passed.position + 1 == reference_.position();
    return evidence_.matcher.overlapOnLine(ours, passed.effect) ||
           (inSameAccess && isAlike(passed) && evidence_.matcher.mayBeOnSameLine(ours, passed.effect));
  });
}

// To search on for the piece's very shape would use up what later accesses need. But it may still come.
void Aligner::takeAsPassed() {
  reference_.makeNextOptional();
  count(*reference_.at(0));
}

bool Aligner::hasPassedLaterEffect() const {
  const auto fresh = passed_.end() - static_cast<ptrdiff_t>(freshlyPassed_);
  for (size_t index = 1; freshlyPassed_ != 0 && index < kHoistReach && reference_.at(index) != nullptr; ++index) {
    const Effect& later = *reference_.at(index);
    if (evidence_.matcher.same(later, *candidate_.at(0))) break;
    if (std::any_of(fresh, passed_.end(),
                    [&](const Passed& passed) { return evidence_.matcher.overlapOnLine(later, passed.effect); }))
      return true;
  }
  return false;
}

void Aligner::apply(const Stretch& stretch) {
  const size_t rows = std::max(stretch.referenceEffects, stretch.candidateEffects);
  if (stretch.severity == Severity::Error) noteDifference();
  const bool wasVolatile = !reference_.at(0)->optional;
  if (wasVolatile) {
    const auto describe = stretch.kind == FindingKind::Resized ? describeResized : describeOpenOrder;
    journal_.add(stretch.kind, stretch.severity, *reference_.at(0), [&] { return describe(evidence_, stretch); }, rows);
  }
  for (size_t row = 0; row < rows; ++row) {
    journal_.addRow(row < stretch.referenceEffects ? reference_.at(row) : nullptr,
                    row < stretch.candidateEffects ? candidate_.at(row) : nullptr, wasVolatile);
  }
  for (size_t index = 0; index < stretch.referenceEffects; ++index) count(*reference_.at(0));
  extrasInRow_ = 0;
  if (wasVolatile) {
    candidate_.drop(stretch.candidateEffects);
    freshlyPassed_ = 0;
  } else {
    // Ours may have been plain, and theirs the volatile accesses that come next.
    for (size_t index = 0; index < stretch.candidateEffects; ++index) pass();
  }
}

void Aligner::changeValue() {
  reportValue(*candidate_.at(0));
  candidate_.drop();
  freshlyPassed_ = 0;
}

void Aligner::reportValue(const Effect& theirs) {
  const Effect& ours = *reference_.at(0);
  if (differences_.size() < kMostDifferences) differences_.insert(reference_.position());
  journal_.add(FindingKind::Value, Severity::Warning, ours, [&] { return describeValue(evidence_, theirs); });
  journal_.addRow(&ours, &theirs, true);
  count(ours);
  extrasInRow_ = 0;
}

void Aligner::loseReference(Severity severity) {
  const Effect& ours = *reference_.at(0);
  noteDifference();
  lostLocal_ |= mayBeInFrame(evidence_, ours);
  const auto twin =
      std::ranges::find_if(extra_, [&](const Loose& loose) { return evidence_.matcher.same(ours, loose.effect); });
  if (twin != extra_.end()) {
    reorder(*twin, ours, false);
    extra_.erase(twin);
  } else {
    const Journal::Ticket ticket =
        ours.passesArgument
            ? Journal::kDropped
            : journal_.add(FindingKind::Elided, severity, ours, [&] { return describeElided(evidence_, severity); });
    pushBounded(missing_, Loose{ours, copyOf(candidate_.at(0)), ticket}, kMostLoose);
  }
  journal_.addRow(&ours, nullptr, true);
  count(ours);
}

void Aligner::gainCandidate() {
  const Effect& theirs = *candidate_.at(0);
  const auto isIt = [&](const Effect& ours) { return Matcher::identical(ours, theirs); };
  if (const auto ours = std::ranges::find_if(looselyMatched_, isIt); ours != looselyMatched_.end()) {
    looselyMatched_.erase(ours);
    return candidate_.drop();
  }
  noteDifference();
  ++extrasInRow_;
  const auto twin =
      std::ranges::find_if(missing_, [&](const Loose& loose) { return evidence_.matcher.same(loose.effect, theirs); });
  if (twin != missing_.end()) {
    reorder(*twin, theirs, true);
    missing_.erase(twin);
  } else {
    const Journal::Ticket ticket =
        journal_.add(FindingKind::Inserted, Severity::Error, theirs, [&] { return describeInserted(evidence_); });
    pushBounded(extra_, Loose{theirs, copyOf(reference_.at(0)), ticket}, kMostLoose);
  }
  journal_.addRow(nullptr, &theirs, true);
  candidate_.drop();
}

void Aligner::reorder(const Loose& earlier, const Effect& effect, bool sunk) {
  const Effect& ours = sunk ? earlier.effect : effect;
  const Effect& theirs = sunk ? effect : earlier.effect;
  if (ours.passesArgument) return journal_.retract(earlier.ticket);
  Effect crossed = earlier.crossed.value_or(effect);
  // The rules know only the reference's code, so give them its own version of what was crossed.
  for (size_t back = 1; sunk && back < kHoistReach && reference_.before(back) != nullptr; ++back) {
    if (!evidence_.matcher.same(*reference_.before(back), crossed)) continue;
    crossed = *reference_.before(back);
    break;
  }
  const Finding* first = journal_.at(earlier.ticket);
  const Severity severity = first != nullptr ? first->severity : Severity::Error;
  const Effect& cause = evidence_.watchlist.isReachedPlainly(crossed) ? crossed : ours;
  const Journal::Ticket ticket = journal_.add(FindingKind::Reordered, severity, cause, [&] {
    Finding finding = describeReordered(evidence_, ours, crossed, sunk, severity);
    finding.reference = !sunk              ? evidence_.referenceSite()
                        : first != nullptr ? *first->reference
                                           : evidence_.referenceLocator.siteOf(ours, nullptr, nullptr);
    finding.candidate = evidence_.candidateLocator.siteOf(theirs, nullptr, nullptr);
    return finding;
  });
  journal_.retract(earlier.ticket, ticket);
}

}  // namespace stickler::check
