#include "check/pass/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.h"
#include "support/text.h"

namespace stickler::check {
namespace {

constexpr uint64_t kPairsToCloseGap = 3, kMostAdded = 100'000, kMostErrors = 2'000'000;
constexpr size_t kMostDifferences = 64, kMostLostBeforeTrap = 64, kMostUncheckedNamed = 4;

constexpr const char* kStandIn = "the candidate has no labels, and only an equal access on another line stands for";
constexpr const char* kUnset = "the program has not set all bits of";
constexpr const char* kAddresses = "addresses, which differ between builds, decide the value of";
constexpr const char* kPlace = "addresses, which differ between builds, choose the element in";

bool crashesAt(const Lookahead& reference, const Effect& fault) {
  const std::optional<run::Outcome>& ending = reference.ending();
  return fault.isFault() && ending && ending->kind == run::Outcome::Kind::Trapped &&
         (ending->trap.pc == fault.pc || reference.size() == 1);
}

}  // namespace

uint64_t Judge::addRow(State state, const Effect* ours, const Effect* theirs) {
  const uint64_t row = journal_.addRow(state, ours, theirs, evidence_.reference.position());
  differences_.settle();
  return row;
}

void Judge::count(const Effect& ours) {
  if (raw(ours.subject) >= touched.size()) touched.resize(evidence_.subjects().size());
  touched[raw(ours.subject)] = true;
  if (std::exchange(recentlyReached_[(raw(ours.pc) >> 1) % recentlyReached_.size()], ours.pc) != ours.pc)
    reached.insert(ours.pc);
  sawFault |= ours.isFault();
  if (!ours.optional && ++compared == effectLimit_ && !stop) stop = Stop::EffectLimit;
}

void Judge::noteDifference(State state, const Effect* ours, const Effect* theirs) {
  if (differences.size() < kMostDifferences) differences.insert(evidence_.reference.position());
  const Effect* next = ours != nullptr ? ours : evidence_.reference.at(0);
  for (const auto& [role, effect] : {std::pair(Role::Reference, next), std::pair(Role::Candidate, theirs)}) {
    auto& [first, last] = differing[raw(role)];
    if (effect != nullptr) std::tie(first, last) = std::pair(std::min(first, effect->retired), effect->retired);
  }
  spoilt.try_emplace((ours != nullptr ? ours : theirs)->subject, next != nullptr ? next->retired : 0);
  if (ours != nullptr) {
    const Subject::Kind kind = evidence_.kindOf(*ours);
    const bool isUnnamed = kind == Subject::Kind::Local || kind == Subject::Kind::Memory;
    if (isUnnamed && (theirs == nullptr || theirs->optional) && !lostUnnamed) lostUnnamed = compared;
  }
  if (state != State::OtherValue) pairsInRow_ = 0;
  differences_.note(addRow(state, ours, theirs), gap_);
  if (++errors_ == kMostErrors && !stop) stop = Stop::TooDifferent;
}

void Judge::doubt(const char* why, const Effect& ours) {
  const auto [known, isNew] = doubts_[why].try_emplace(ours.pc);
  if (!isNew) return;
  const std::string position = evidence_.referenceLocator.siteOf(ours, nullptr, nullptr).source.position();
  known->second = fmt::format("the {}{}{}", evidence_.phrase(ours), position.empty() ? "" : " at ", position);
}

// A bit-field is stored by reading its word first. What that read gives matters only through the write.
bool Judge::isReadForStore(const Effect& ours) const {
  if (ours.kind != Effect::Kind::Read || evidence_.kindOf(ours) == Subject::Kind::Device) return false;
  const Effect* next = evidence_.reference.size() > 1 ? evidence_.reference.at(1) : nullptr;
  return next != nullptr && next->kind == Effect::Kind::Write && Matcher::overlap(ours, *next) &&
         ours.subject == next->subject && evidence_.groups.isPiece(ours) &&
         evidence_.referenceLocator.sameAccess(ours, *next);
}

void Judge::judgeValue(const Effect& ours, const Effect& theirs) {
  using enum Values::Verdict;
  const Values::Verdict verdict = ours.optional ? Equal : evidence_.matcher.values.compare(ours, theirs);
  // A read gives what was written before it, and that write has been judged.
  const bool isKnown = ours.kind == Effect::Kind::Read &&
                       (spoilt.contains(ours.subject) || uncertain_.contains(ours.subject) ||
                        evidence_.kindOf(ours) == Subject::Kind::Local || ours.area == Effect::Area::Stack ||
                        (evidence_.kindOf(ours) == Subject::Kind::Device && !doubts_.empty()));
  if (verdict == Different && !isKnown && !isReadForStore(ours))
    return noteDifference(State::OtherValue, &ours, &theirs);
  if (ours.kind != Effect::Kind::Read && verdict == Addresses) {
    doubt(kAddresses, ours);
    uncertain_.insert(ours.subject);
  }
  if (ours.kind != Effect::Kind::Read && verdict == Unset && !evidence_.groups.isPiece(ours)) doubt(kUnset, ours);
  addRow(State::Same, &ours, &theirs);
}

void Judge::onPair(const Effect& ours, const Effect& theirs) {
  if (ours.value == theirs.value && ours.kind != Effect::Kind::Marker &&
      evidence_.matcher.values.compareTargets(ours, theirs) == Values::Verdict::Equal) {
    addRow(State::Same, &ours, &theirs);
  } else {
    judgeValue(ours, theirs);
  }
  const uint64_t row = journal_.rowCount() - 1;
  const auto report = [&](Finding finding) { differences_.note(row, gap_, std::move(finding)); };
  if (needsNoReference(ours)) {
    const Sighting mine = journal_.sighting(row, Role::Reference), other = journal_.sighting(row, Role::Candidate);
    report(describeBrokenRule(evidence_, &mine, &other));
    if (!traps[raw(Role::Candidate)]) traps[raw(Role::Candidate)] = theirs;
  }
  // What only an optional effect has taken may still be one that has moved.
  if (ours.optional) differences_.notePassed(theirs);
  if (theirs.optional && evidence_.matcher.isStandIn(ours, theirs)) doubt(kStandIn, ours);
  if (std::optional<Finding> finding = orderings_.seePair(ours, theirs)) report(std::move(*finding));
  landmarks_.see(ours, theirs);
  count(ours);
  addedInRow_ = displaced_ = 0;
  unpaired_ = row + 1;
  if (++pairsInRow_ >= kPairsToCloseGap) gap_ = row + 1;
}

bool Judge::dependsOnAddresses(const Effect& effect) {
  if (!effect.provenance.underDerivedBranch) return false;
  differences_.discardFrom(unpaired_);
  stop = Stop::BranchedOnAddresses;
  return true;
}

void Judge::onDrop(const Effect& ours, bool isRequired) {
  orderings_.seeUnpaired(ours, Role::Reference);
  if (!isRequired) {
    reached.insert(ours.pc);
    return;
  }
  if (needsNoReference(ours)) {
    const uint64_t row = addRow(State::Lost, &ours, nullptr);
    const Sighting trap = journal_.sighting(row, Role::Reference);
    differences_.note(row, gap_, describeBrokenRule(evidence_, &trap, nullptr));
    traps[raw(Role::Reference)] = ours;
    stop = Stop::Trapped;
  } else if (crashesAt(evidence_.reference, ours)) {
    differences_.discardFrom(unpaired_);
    stop = Stop::ReferenceCrashes;
  } else if (ours.provenance.hasDerivedPlace) {
    doubt(kPlace, ours);
    ++displaced_;
    count(ours);
  } else if (!dependsOnAddresses(ours)) {
    lastLost = ours;
    noteDifference(State::Lost, &ours, nullptr);
    count(ours);
  }
}

void Judge::onAdd(const Effect& theirs, bool isRequired) {
  orderings_.seeUnpaired(theirs, Role::Candidate);
  if (!isRequired) return differences_.notePassed(theirs);
  if (theirs.isFault()) return judgeTrap(theirs);
  const Effect* next = evidence_.reference.at(0);
  const bool isDisplaced =
      theirs.provenance.hasDerivedPlace && (displaced_ != 0 || (next != nullptr && next->provenance.hasDerivedPlace));
  if (isDisplaced || dependsOnAddresses(theirs)) return;
  noteDifference(State::Added, nullptr, &theirs);
  if (++addedInRow_ == kMostAdded) stop = Stop::Runaway;
}

void Judge::judgeTrap(const Effect& theirs) {
  Lookahead& reference = evidence_.reference;
  size_t lost = 0;
  while (lost < kMostLostBeforeTrap && reference.at(lost) != nullptr && reference.at(lost)->isAccess()) ++lost;
  const Effect* fault = reference.at(lost);
  if (!needsNoReference(theirs) && fault != nullptr && crashesAt(reference, *fault) &&
      (lost == 0 || evidence_.matcher.same(*fault, theirs))) {
    for (size_t index = 0; index < lost; ++index) onDrop(*reference.at(index), !reference.at(index)->optional);
    addRow(State::Same, fault, &theirs);
    stop = Stop::ReferenceCrashes;
    return;
  }
  // The candidate has not lost the effects that it never came to.
  for (uint64_t row = unpaired_; row < journal_.rowCount() && journal_.rowCount() - row < Journal::kRows / 2; ++row) {
    if (journal_[row].state == State::Lost) differences_.discardFrom(row);
  }
  if (differences.size() < kMostDifferences) differences.insert(reference.position());
  const uint64_t row = addRow(State::Added, nullptr, &theirs);
  const Sighting trap = journal_.sighting(row, Role::Candidate);
  differences_.note(
      row, gap_,
      needsNoReference(theirs) ? describeBrokenRule(evidence_, nullptr, &trap) : describeSpeculated(evidence_, trap));
  traps[raw(Role::Candidate)] = theirs;
  stop = Stop::Trapped;
}

void Judge::onGroup(const Group& group, std::span<const Effect> ours, std::span<const Effect> theirs) {
  sawGroup = true;
  std::vector<Effect> members;
  for (uint32_t index = 0; index < theirs.size(); ++index) {
    orderings_.seeUnpaired(theirs[index], Role::Candidate);
    if (std::ranges::binary_search(group.members, index)) members.push_back(theirs[index]);
  }
  for (const uint32_t index : group.lost) noteDifference(State::Lost, &ours[index], nullptr);
  if (group.otherValue)
    noteDifference(State::OtherValue, &ours[group.otherValue->first], &theirs[group.otherValue->second]);
  std::optional<Finding> finding =
      group.cost.errors == 0 ? describeGroup(evidence_, group, ours, members) : std::nullopt;
  const bool isWorthShowing = finding && finding->severity != Severity::Note;
  for (size_t index = 0; group.cost.errors == 0 && index < std::max(ours.size(), members.size()); ++index) {
    const uint64_t row =
        addRow(isWorthShowing ? State::Regrouped : State::Same, index < ours.size() ? &ours[index] : nullptr,
               index < members.size() ? &members[index] : nullptr);
    if (index == 0 && finding) differences_.note(row, gap_, std::move(*finding));
  }
  for (const Effect& effect : ours) {
    orderings_.seeUnpaired(effect, Role::Reference);
    count(effect);
  }
  addedInRow_ = 0;
  unpaired_ = journal_.rowCount();
}

void Judge::onResize(std::span<const Effect> ours, std::span<const Effect> theirs) {
  for (const Effect& effect : ours) onDrop(effect, true);
  for (const Effect& effect : theirs) onAdd(effect, true);
  addedInRow_ = 0;
}

void Judge::finish() { differences_.settleAll(); }

void Judge::retractGap() {
  finish();
  journal_.retract(gap_);
}

std::vector<std::string> Judge::unchecked() const {
  std::vector<std::string> lines;
  for (const auto& [why, sites] : doubts_) {
    std::vector<std::string> named;
    for (const auto& [pc, words] : sites) {
      if (named.size() < kMostUncheckedNamed) named.push_back(words);
    }
    if (sites.size() > named.size()) named.push_back(fmt::format("and {} more", sites.size() - named.size()));
    lines.push_back(fmt::format("{} {}", why, join(named, ", ")));
  }
  return lines;
}

}  // namespace stickler::check
