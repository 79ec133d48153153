// The aligner's part that passes over accesses which may be plain, and goes back to those that turn out not to be.

#include <algorithm>

#include "check/align/aligner.h"
#include "check/align/plain.h"
#include "check/rules/rules.h"

namespace stickler::check {
namespace {

constexpr size_t kMostPassed = 1024;

}  // namespace

bool Aligner::resolvePlain(const Effect& ours, const Effect& theirs) {
  const Matcher& matcher = evidence_.matcher;
  if (!evidence_.mayBePlain(theirs)) return false;
  const bool mayBeCopy = theirs.kind == Effect::Kind::Write && evidence_.watchlist.isCopied(theirs.subject);
  if (!theirs.optional && !mayBeCopy && comesSoon(evidence_, theirs)) return false;
  if (matcher.samePlace(ours, theirs) && !theirs.optional && (matcher.onSameLine(ours, theirs) || !mayBeCopy)) {
    changeValue();
  } else if (const auto stretch = mayBePiece(evidence_, ours, theirs) ? findPieces(evidence_) : std::nullopt) {
    apply(*stretch);
  } else if (evidence_.watchlist.isUnnamed(ours.subject) && isPassedPiece()) {
    // To search on for the piece's very shape would use up what later accesses need.
    count(ours);
  } else {
    pass();
  }
  return true;
}

void Aligner::pass() {
  doubts_.seePassed(*candidate_.at(0));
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

  const auto fresh = firstFresh();
  auto found =
      std::find_if(fresh, passed_.cend(), [&](const Passed& passed) { return matcher.same(ours, passed.effect); });
  if (found == passed_.cend() && lastChance) {
    found = std::find_if(fresh, passed_.cend(), [&](const Passed& passed) {
      return matcher.samePlace(ours, passed.effect)
                 ? matcher.mayBeOnSameLine(ours, passed.effect)
                 : matcher.mayStandFor(ours, passed.effect) && matcher.onSameLine(ours, passed.effect);
    });
  }
  if (found == passed_.cend()) return false;
  const Effect effect = found->effect;
  freshlyPassed_ = passed_.cend() - found;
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
  passed_.erase(passed_.cend() - static_cast<ptrdiff_t>(distance), passed_.cend());
  freshlyPassed_ -= distance;
  return distance != 0;
}

bool Aligner::recoverHoisted() {
  const Effect& ours = *reference_.at(0);
  const Effect* previous = reference_.before(1);
  if (previous == nullptr || ours.passesArgument) return false;
  const Matcher& matcher = evidence_.matcher;
  for (auto passed = firstFresh(); passed != passed_.cbegin();) {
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
  const auto found = std::find_if(firstFresh(), passed_.cend(), [&](const Passed& passed) {
    return passed.effect.size < ours.size && evidence_.matcher.overlapOnLine(ours, passed.effect);
  });
  const Effect* theirs = candidate_.at(0);
  if (found == passed_.cend() || evidence_.subjects().kindOf(ours.subject) != Subject::Kind::Global ||
      isPiece(evidence_) || (theirs != nullptr && Matcher::overlap(ours, *theirs))) {
    return false;
  }
  noteDifference();
  journal_.add(FindingKind::Resized, Severity::Error, ours, [&] { return describeNarrowed(evidence_, found->effect); });
  journal_.addRow(&ours, &found->effect, true);
  freshlyPassed_ = passed_.cend() - found - 1;
  count(ours);
  return true;
}

// Pieces that may be plain accesses cannot be told from those that are, so any that covers the same bytes will do.
bool Aligner::isPassedPiece() const {
  const Effect& ours = *reference_.at(0);
  if (passed_.empty() || !isPiece(evidence_)) return false;
  const auto recent = passed_.cend() - static_cast<ptrdiff_t>(std::min(passed_.size(), freshlyPassed_ + kHoistReach));
  const auto isOnLine = [&](const Passed& passed) { return evidence_.matcher.overlapOnLine(ours, passed.effect); };
  if (evidence_.watchlist.isUnnamed(ours.subject)) {
    // Scalars that only share a place in the source, as in a constructor, need more than any access at all.
    const VolatileSite* site = evidence_.watchlist.siteAt(ours.pc);
    return std::any_of(recent, passed_.cend(), isOnLine) ||
           std::any_of(firstFresh(), passed_.cend(), [&](const Passed& passed) {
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
  if (std::any_of(firstFresh(), passed_.cend(), isAlike)) return true;
  const Effect* previous = reference_.before(1);
  const bool continues = previous != nullptr && evidence_.referenceLocator.sameAccess(*previous, ours);
  return std::any_of(recent, passed_.cend(), [&](const Passed& passed) {
    const bool inSameAccess = continues && passed.position + 1 == reference_.position();
    return isOnLine(passed) ||
           (inSameAccess && isAlike(passed) && evidence_.matcher.mayBeOnSameLine(ours, passed.effect));
  });
}

bool Aligner::hasPassedLaterEffect() const {
  const auto fresh = firstFresh();
  for (size_t index = 1; freshlyPassed_ != 0 && index < kHoistReach && reference_.at(index) != nullptr; ++index) {
    const Effect& later = *reference_.at(index);
    if (evidence_.matcher.same(later, *candidate_.at(0))) break;
    if (std::any_of(fresh, passed_.cend(),
                    [&](const Passed& passed) { return evidence_.matcher.overlapOnLine(later, passed.effect); }))
      return true;
  }
  return false;
}

}  // namespace stickler::check
