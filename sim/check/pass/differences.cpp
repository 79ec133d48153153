#include "check/pass/differences.h"

#include <algorithm>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

using State = Journal::Entry::State;

constexpr size_t kMostPassed = 256;
/// How many rows apart the parts of a resized access, or a moved optional one, may lie.
constexpr uint64_t kNearRows = 16;

}  // namespace

void Differences::note(uint64_t row, uint64_t gap) {
  pending_.push_back({row, gap});
  if (journal_[row].state != State::OtherValue) (journal_[row].state == State::Lost ? lastLost_ : lastAdded_) = row;
}

void Differences::notePassed(const Effect& theirs) {
  if (passed_.size() == kMostPassed) passed_.pop_front();
  passed_.push_back({theirs, journal_.rowCount()});
}

void Differences::discardFrom(uint64_t row) {
  std::erase_if(pending_, [&](const Pending& pending) { return pending.row >= row; });
}

void Differences::settleAll() {
  while (!pending_.empty()) settleFirst();
}

void Differences::report(const Journal::Occurrence& occurrence, const std::function<Finding()>& make) {
  if (occurrence.effect.provenance.followsError && !journal_.knows(occurrence) && journal_.hasError()) {
    ++consequences_;
  } else {
    journal_.add(occurrence, make);
  }
}

void Differences::settleFirst() {
  Pending first = std::move(pending_.front());
  pending_.pop_front();
  const Journal::Entry& row = journal_[first.row];
  if (first.finding) {
    const Effect& effect = row.hasReference ? row.reference : row.candidate;
    journal_.add({first.finding->kind, first.finding->severity, effect, first.row, first.row, first.gap},
                 [&] { return std::move(*first.finding); });
  } else if (row.state == State::OtherValue) {
    report({FindingKind::Value, Severity::Error, row.reference, first.row, first.row, first.gap}, [&] {
      return describeValue(evidence_, journal_.sighting(first.row, Role::Reference),
                           journal_.sighting(first.row, Role::Candidate));
    });
  } else if (settleMoved(first) || settleResized(first)) {
    return;
  } else if (row.state == State::Lost) {
    settleLost(first);
  } else {
    report({FindingKind::Inserted, Severity::Error, row.candidate, first.row, first.row, first.gap},
           [&] { return describeInserted(evidence_, journal_.sighting(first.row, Role::Candidate)); });
  }
}

void Differences::settleLost(const Pending& lost) {
  const Effect& ours = journal_[lost.row].reference;
  if (ours.label == image::Label::Atomic) {
    // The memory model lets a compiler drop an atomic load whose value is not used. Its fences are held apart.
    if (ours.kind == Effect::Kind::Read) return;
    return report({FindingKind::Weakened, Severity::Error, ours, lost.row, lost.row, lost.gap},
                  [&] { return describeLostAtomic(evidence_, journal_.sighting(lost.row, Role::Reference)); });
  }
  uint64_t next = lost.row;
  while (next < journal_.rowCount() && journal_[next].state == State::Lost && journal_[next].reference.isAccess())
    ++next;
  const bool precedesTrap = next != lost.row && next < journal_.rowCount() && journal_[next].state == State::Same &&
                            journal_[next].reference.isFault();
  const Severity severity = precedesTrap ? Severity::Warning : Severity::Error;
  report({FindingKind::Elided, severity, ours, lost.row, lost.row, lost.gap}, [&] {
    // A swap is a read and a write, and the write is what matters.
    const Journal::Entry& after = journal_[lost.row + 1];
    const bool isSwap = lost.row + 1 < journal_.rowCount() && after.state == State::Lost &&
                        after.reference.retired == ours.retired && after.reference.subject == ours.subject &&
                        after.reference.kind == Effect::Kind::Write;
    return describeElided(evidence_, journal_.sighting(lost.row + (isSwap ? 1 : 0), Role::Reference), severity);
  });
}

bool Differences::hasOpposite(const Pending& first) const {
  return (journal_[first.row].state == State::Lost ? lastAdded_ : lastLost_) > first.row;
}

bool Differences::settleMoved(const Pending& first) {
  const Journal::Entry& row = journal_[first.row];
  const bool isLost = row.state == State::Lost;
  const auto twin = std::find_if(
      pending_.begin(), hasOpposite(first) ? pending_.end() : pending_.begin(), [&](const Pending& pending) {
        const Journal::Entry& other = journal_[pending.row];
        return !pending.finding && other.state == (isLost ? State::Added : State::Lost) &&
               evidence_.matcher.same((isLost ? row : other).reference, (isLost ? other : row).candidate);
      });
  if (hasOpposite(first) && twin != pending_.end()) {
    const uint64_t lostRow = isLost ? first.row : twin->row, addedRow = isLost ? twin->row : first.row;
    pending_.erase(twin);
    reportMove(first, lostRow, journal_.sighting(addedRow, Role::Candidate), addedRow);
    return true;
  }
  if (!isLost) return false;
  const auto passed = std::ranges::find_if(passed_, [&](const Passed& other) {
    return other.row - first.row + kNearRows <= 2 * kNearRows && other.effect.label != image::Label::Plain &&
           evidence_.matcher.same(row.reference, other.effect) &&
           (evidence_.matcher.onSameLine(row.reference, other.effect) ||
            (evidence_.watchlist.blursScopes &&
             (evidence_.matcher.sameObject(row.reference, other.effect) || other.effect.heap.block != 0)));
  });
  if (passed == passed_.end()) return false;
  reportMove(first, first.row, {passed->effect, evidence_.candidateLocator.siteOf(passed->effect, nullptr, nullptr)},
             passed->row);
  passed_.erase(passed);
  return true;
}

void Differences::reportMove(const Pending& first, uint64_t lostRow, const Sighting& theirs, uint64_t addedRow) {
  const Effect& moved = journal_[lostRow].reference;
  const bool isLater = addedRow > lostRow;
  const uint64_t low = std::min(lostRow, addedRow),
                 high = std::min(std::max(lostRow, addedRow), journal_.rowCount() - 1);
  // The memory model orders a relaxed atomic access only against others to the same object.
  const auto isCrossed = [&](uint64_t row) {
    const Journal::Entry& entry = journal_[row];
    const bool isRelaxed = moved.label == image::Label::Atomic || entry.reference.label == image::Label::Atomic;
    return row != lostRow && entry.hasReference && (!isRelaxed || Matcher::overlap(moved, entry.reference));
  };
  uint64_t crossed = low;
  while (crossed <= high && !isCrossed(crossed)) ++crossed;
  if (crossed > high) return;
  report({FindingKind::Reordered, Severity::Error, moved, low, high, first.gap}, [&] {
    return describeReordered(evidence_, journal_.sighting(lostRow, Role::Reference), theirs,
                             journal_[crossed].reference, isLater);
  });
}

bool Differences::settleResized(const Pending& first) {
  if (!hasOpposite(first)) return false;
  std::vector<uint64_t> lost, added;
  (journal_[first.row].state == State::Lost ? lost : added).push_back(first.row);
  const auto joins = [&](const Pending& pending) {
    const Journal::Entry& entry = journal_[pending.row];
    const bool isLost = entry.state == State::Lost;
    const uint64_t last = std::max(lost.empty() ? 0 : lost.back(), added.empty() ? 0 : added.back());
    if (pending.finding || (!isLost && entry.state != State::Added) || pending.row > last + kNearRows) return false;
    const bool overlaps = std::ranges::any_of(isLost ? added : lost, [&](uint64_t other) {
      return evidence_.matcher.isResizing(journal_[isLost ? pending.row : other].reference,
                                          journal_[isLost ? other : pending.row].candidate);
    });
    if (overlaps) (isLost ? lost : added).push_back(pending.row);
    return overlaps;
  };
  while (std::erase_if(pending_, joins) != 0) {
  }
  if (lost.empty() || added.empty()) return false;
  std::ranges::sort(lost);
  const uint64_t last = std::max(lost.back(), std::ranges::max(added));
  report({FindingKind::Resized, Severity::Error, journal_[lost.front()].reference, first.row, last, first.gap}, [&] {
    std::vector<Sighting> ours, theirs;
    for (const uint64_t row : lost) ours.push_back(journal_.sighting(row, Role::Reference));
    for (const uint64_t row : added) theirs.push_back(journal_.sighting(row, Role::Candidate));
    return describeResized(evidence_, ours, theirs, Severity::Error);
  });
  return true;
}

}  // namespace stickler::check
