#include "check/align/aligner.h"

#include <algorithm>

#include "check/align/plain.h"
#include "check/rules/rules.h"

namespace stickler::check {
namespace {

using Ending = run::Outcome::Kind;

constexpr size_t kMostLoose = 256, kMostDifferences = 64;
constexpr uint64_t kMostSearches = 2000, kMostExtras = 1'000'000;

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
    } else if (theirs != nullptr && isDoubtfulStandIn(evidence_, *ours, *theirs) && isPassedPiece()) {
      count(*ours);
    } else if (theirs != nullptr && freshlyPassed_ == 0 && isRepeatedElsewhere(*ours, reference_.at(1)) &&
               isElidedAmongRepeats(evidence_)) {
      loseReference(Severity::Error);
    } else if (theirs != nullptr && (Matcher::identical(*ours, *theirs) || isSurelySame(evidence_, *ours, *theirs))) {
      match(*ours, *theirs);
    } else if (const std::optional<End> end = resolve()) {
      return *end;
    }
  }
  return End::EffectLimit;
}

Aligner::End Aligner::finishCandidate() {
  for (; candidate_.at(0) != nullptr; candidate_.tidy()) {
    doubts_.seePassed(*candidate_.at(0));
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

void Aligner::match(const Effect& ours, const Effect& theirs) {
  freshlyPassed_ = 0;
  if (needsNoReference(ours)) {
    journal_.add(FindingKind::UnitDisabled, Severity::Error, ours,
                 [&] { return describeBrokenRule(evidence_, true, true); });
    noteTrap(Role::Candidate, theirs);
  }
  // What a read gives can differ only through something plain, or through an earlier finding.
  const bool readDiffers = ours.value != theirs.value && ours.kind == Effect::Kind::Read &&
                           evidence_.subjects().kindOf(ours.subject) != Subject::Kind::Local && !theirs.optional &&
                           !ours.optional && differences_.empty() && !evidence_.matcher.sameValue(ours, theirs);
  if (readDiffers) {
    changeValue();
  } else {
    // If ours was a plain access, theirs may be the volatile one that comes next.
    const bool mayServeAgain = ours.optional;
    accept(ours, theirs);
    mayServeAgain ? pass() : candidate_.drop();
  }
}

void Aligner::accept(const Effect& reference, const Effect& candidate) {
  journal_.addRow(&reference, &candidate, false);
  landmarks_.see(reference, candidate);
  doubts_.seeMatch(reference, candidate);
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

  if (theirs != nullptr && resolvePlain(ours, *theirs)) return std::nullopt;
  if (theirs != nullptr && evidence_.matcher.same(ours, *theirs)) {
    loseReference(Severity::Error);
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
    const Effect* next = reference_.at(0);
    const auto isNext = [&](const Effect& theirs) {
      return next != nullptr && Matcher::identical(*next, theirs) && evidence_.matcher.onSameLine(*next, theirs) &&
             !evidence_.matcher.onSameLine(*reference_.before(1), theirs);
    };
    for (size_t index = 0; index < stretch.candidateEffects && !isNext(*candidate_.at(0)); ++index) pass();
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
