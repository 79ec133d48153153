#include "check/align/plain.h"

#include <algorithm>

#include "check/align/edit.h"
#include "check/rules/rules.h"

namespace stickler::check {
namespace {

bool isOtherPiece(const Evidence& evidence, const Effect& ours, const Effect& theirs) {
  return ours.subject == theirs.subject && ours.offset != theirs.offset &&
         evidence.subjects().kindOf(ours.subject) == Subject::Kind::Local &&
         evidence.matcher.onSameLine(ours, theirs) && isPiece(evidence);
}

}  // namespace

bool mayBeInFrame(const Evidence& evidence, const Effect& effect) {
  const Subject::Kind kind = evidence.subjects().kindOf(effect.subject);
  return kind == Subject::Kind::Local || kind == Subject::Kind::Memory;
}

bool comesSoon(const Evidence& evidence, const Effect& theirs) {
  for (size_t index = 1; index < kHoistReach && evidence.reference.at(index) != nullptr; ++index) {
    const Effect& later = *evidence.reference.at(index);
    if (!later.optional && Matcher::identical(later, theirs)) return true;
  }
  return false;
}

bool isSurelySame(const Evidence& evidence, const Effect& ours, const Effect& theirs) {
  if (!evidence.matcher.same(ours, theirs) || isOtherPiece(evidence, ours, theirs)) return false;
  return ours.subject == theirs.subject || theirs.optional || !comesSoon(evidence, theirs) ||
         firstEdit(evidence) == Edit::Changed;
}

bool isDoubtfulStandIn(const Evidence& evidence, const Effect& ours, const Effect& theirs) {
  const Matcher& matcher = evidence.matcher;
  return !matcher.samePlace(ours, theirs) && matcher.same(ours, theirs) && !matcher.onSameLine(ours, theirs);
}

bool needsNoMatch(const Evidence& evidence, const Effect& ours, const Effect* theirs) {
  // Its counterpart, if there is one, may be plain too, and so is passed over.
  if (mayBeInFrame(evidence, ours)) return true;
  if (theirs == nullptr) return false;
  size_t index = 1;
  while (index < kHoistReach && evidence.reference.at(index) != nullptr && evidence.reference.at(index)->optional)
    ++index;
  const Effect* next = evidence.reference.at(index);
  return next != nullptr && next->kind == theirs->kind && mayBeOfAccess(evidence, index, *theirs) &&
         !evidence.matcher.onSameLine(ours, *theirs);
}

bool isLookalike(const Evidence& evidence, const Effect& ours, const Effect& theirs) {
  const Matcher& matcher = evidence.matcher;
  if (evidence.subjects().kindOf(ours.subject) != Subject::Kind::Local || !evidence.mayBePlain(theirs)) return false;
  const bool isEqual = Matcher::identical(ours, theirs);
  if (isEqual && (ours.kind != Effect::Kind::Write || matcher.mayBeOnSameLine(ours, theirs))) return false;
  if (!(matcher.samePlace(ours, theirs) || matcher.same(ours, theirs)) || isOtherPiece(evidence, ours, theirs))
    return false;
  if (evidence.watchlist.isUnnamed(ours.subject) && matcher.onSameLine(ours, theirs)) return false;

  // The candidate must have as many true ones as the reference, before either does anything but use its frames.
  const auto goesOn = [&](const Effect* effect) {
    return effect != nullptr && (effect->optional || mayBeInFrame(evidence, *effect));
  };
  size_t owed = 0, length = 0;
  for (; length < kHoistReach && goesOn(evidence.reference.at(length)); ++length) {
    const Effect& effect = *evidence.reference.at(length);
    owed += !effect.optional && Matcher::identical(ours, effect) ? 1 : 0;
  }
  // To look for them could take the candidate past an interrupt's place.
  const Effect* end = evidence.reference.at(length);
  if ((end != nullptr && end->kind == Effect::Kind::Interrupt) || (isEqual && length == kHoistReach)) return false;
  size_t found = 0;
  for (size_t index = 1; found < owed && index < kHoistReach && goesOn(evidence.candidate.at(index)); ++index) {
    const Effect& later = *evidence.candidate.at(index);
    if (!Matcher::identical(ours, later)) continue;
    if (found++ == 0 && (isEqual || later.optional) && !matcher.onSameLine(ours, later)) return false;
  }
  return found == owed;
}

bool isUnexplained(const Evidence& evidence, const Effect& theirs) {
  if (theirs.optional || !evidence.isAtHome(theirs) || !evidence.watchlist.knowsVolatileSites() ||
      evidence.watchlist.isCopied(theirs.subject) || evidence.candidateLocator.inCopyRoutine(theirs)) {
    return false;
  }
  const auto isAlike = [&](const Effect* ours) {
    return ours != nullptr && ours->kind == theirs.kind && Matcher::overlap(*ours, theirs);
  };
  for (size_t distance = 0; distance < kHoistReach; ++distance) {
    const Effect *earlier = evidence.reference.before(distance + 1), *later = evidence.reference.at(distance);
    // An earlier one may have been matched with a stand-in.
    if (isAlike(earlier) &&
        (!Matcher::sameShape(*earlier, theirs) ||
         (Matcher::identical(*earlier, theirs) && evidence.matcher.mayBeOnSameLine(*earlier, theirs))))
      return false;
    if (isAlike(later) && (!Matcher::sameShape(*later, theirs) || evidence.matcher.same(*later, theirs))) return false;
  }
  return true;
}

bool mayBePiece(const Evidence& evidence, const Effect& ours, const Effect& theirs) {
  const Matcher& matcher = evidence.matcher;
  if (ours.subject != theirs.subject || evidence.subjects().kindOf(ours.subject) == Subject::Kind::Memory) return false;
  if (matcher.mayBeOnSameLine(ours, theirs) && !evidence.candidateLocator.inCopyRoutine(theirs)) return true;
  if (evidence.watchlist.isCopied(ours.subject) && !isPiece(evidence) && !matcher.onSameLine(ours, theirs))
    return false;
  if (evidence.referenceLocator.inCopyRoutine(ours) || evidence.candidateLocator.inCopyRoutine(theirs)) {
    return true;
  }
  if (!isPiece(evidence) || !mayBeOfAccess(evidence, 0, theirs)) return false;
  const Effect* following = evidence.reference.at(piecesFrom(evidence, 0));
  for (size_t index = 1; index < std::min(kHoistReach, evidence.candidate.size()); ++index) {
    const Effect& later = *evidence.candidate.at(index);
    if (matcher.overlapOnLine(ours, later)) return false;
    if (!evidence.mayBePlain(later) || (following != nullptr && matcher.onSameLine(*following, later))) break;
  }
  return true;
}

}  // namespace stickler::check
