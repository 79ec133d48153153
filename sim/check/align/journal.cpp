#include "check/align/journal.h"

#include <algorithm>
#include <span>

namespace stickler::check {
namespace {

constexpr uint64_t kRowsBefore = 3, kRowsAfter = 2, kMostRows = 8;
/// What comes later in one gap, or in a whole comparison, is most likely a consequence of what came before.
constexpr size_t kMostInGap = 6, kMostErrors = 40, kMostOthers = 40;

bool sameSite(const Finding& a, const Finding& b) {
  const Site* ours = a.site();
  const Site* theirs = b.site();
  const auto object = [](const Finding& finding) { return finding.subject.substr(0, finding.subject.find('[')); };
  return a.kind == b.kind && a.severity == b.severity && ours != nullptr && theirs != nullptr &&
         ours->source.line != 0 && ours->source == theirs->source &&
         (object(a) == object(b) || ours->pc == theirs->pc || a.kind == FindingKind::Resized);
}

}  // namespace

Journal::Ticket Journal::add(FindingKind kind, Severity severity, const Effect& effect,
                             const std::function<Finding()>& make, size_t rows) {
  const bool isUndefined = kind <= FindingKind::Resized && evidence_.watchlist.isReachedPlainly(effect);
  if (isUndefined) severity = Severity::Warning;
  const Key key{kind, severity, effect.subject, effect.pc, effect.callers[0], effect.callers[1]};
  auto known = tickets_.find(key);
  if (known == tickets_.end()) {
    const auto live = [&](size_t first, bool errors) {
      return static_cast<size_t>(
          std::count_if(entries_.begin() + static_cast<ptrdiff_t>(first), entries_.end(), [&](const Entry& entry) {
            return entry.finding.count != 0 && (entry.finding.severity == Severity::Error) == errors;
          }));
    };
    const bool isError = severity == Severity::Error;
    if (live(gapStart_, true) >= kMostInGap || live(0, isError) >= (isError ? kMostErrors : kMostOthers))
      return kDropped;
    Finding finding = make();
    finding.count = 0;
    if (isUndefined) {
      finding.severity = severity;
      finding.help = "the program reaches " + evidence_.subjects()[effect.subject].name +
                     " through a pointer that is not `volatile`, which is undefined; look for a cast";
    }
    const auto twin =
        std::ranges::find_if(entries_, [&](const Entry& entry) { return sameSite(entry.finding, finding); });
    const Ticket ticket = twin != entries_.end() ? twin - entries_.begin() : add(std::move(finding), rows);
    known = tickets_.emplace(key, ticket).first;
  }
  Entry& entry = entries_[known->second];
  entry.timesLoop |=
      std::exchange(entry.lastMatches, matches_) != matches_ && entry.finding.count != 0 && effect.isCounter;
  if (std::exchange(entry.lastRetired, effect.retired) != effect.retired || entry.finding.count == 0)
    ++entry.finding.count;
  return known->second;
}

Journal::Ticket Journal::add(Finding finding, size_t rows) {
  if (finding.position == 0) finding.position = evidence_.reference.position();
  entries_.push_back({std::move(finding), {keepRows(rows)}});
  return entries_.size() - 1;
}

Journal::RowRange Journal::keepRows(size_t rows) {
  const RowRange range{rows_ - std::min(rows_, kRowsBefore), rows_ + std::min<uint64_t>(rows, kMostRows) + kRowsAfter};
  for (uint64_t row = range.first; row < rows_; ++row) kept_[row] = recent_[row % recent_.size()];
  keepUntil_ = std::max(keepUntil_, range.second);
  return range;
}

void Journal::retract(Ticket ticket, Ticket heir) {
  if (ticket == kDropped) return;
  Entry& entry = entries_[ticket];
  entry.finding.count -= entry.finding.count != 0 ? 1 : 0;
  if (heir == kDropped || entries_[heir].rows.size() > 1) return;
  entries_[heir].rows.push_back(entry.rows.front());
  entries_[heir].finding.position = std::min(entries_[heir].finding.position, entry.finding.position);
}

void Journal::retractGap() {
  for (Entry& entry : std::span(entries_).subspan(gapStart_)) {
    if (!entry.timesLoop || entry.finding.kind != FindingKind::Elided) entry.finding.count = 0;
  }
}

bool Journal::hasError() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.finding.count != 0 && entry.finding.severity == Severity::Error;
  });
}

std::vector<Finding> Journal::findings() const {
  std::vector<Finding> findings;
  for (const Entry& entry : entries_) {
    if (entry.finding.count == 0) continue;
    findings.push_back(entry.finding);
    findings.back().context = rowsIn(entry.rows);
  }
  return findings;
}

std::vector<Row> Journal::rowsIn(const std::vector<RowRange>& ranges) const {
  const auto neighbour = [&](uint64_t number, Effect RawRow::* side, bool RawRow::* present) -> const Effect* {
    const auto found = kept_.find(number);
    return found != kept_.end() && found->second.*present ? &(found->second.*side) : nullptr;
  };
  const auto line = [&](uint64_t number, const Locator& locator, Effect RawRow::* side,
                        bool RawRow::* present) -> std::optional<EffectLine> {
    const Effect* effect = neighbour(number, side, present);
    if (effect == nullptr) return std::nullopt;
    return EffectLine{
        describe(*effect, evidence_.subjects()),
        locator.siteOf(*effect, neighbour(number - 1, side, present), neighbour(number + 1, side, present))};
  };
  std::vector<Row> rows;
  for (const auto& entry : kept_) {
    const uint64_t number = entry.first;
    if (std::ranges::none_of(ranges,
                             [&](const RowRange& range) { return number - range.first < range.second - range.first; }))
      continue;
    rows.push_back({line(number, evidence_.referenceLocator, &RawRow::reference, &RawRow::hasReference),
                    line(number, evidence_.candidateLocator, &RawRow::candidate, &RawRow::hasCandidate),
                    entry.second.differs});
  }
  return rows;
}

}  // namespace stickler::check
