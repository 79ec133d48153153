#pragma once

#include <array>
#include <functional>
#include <map>

#include "check/align/evidence.h"

namespace stickler::check {

/// Keeps a comparison's findings, folded by site, and the rows of effects around each.
class Journal {
 public:
  Journal(const Evidence& evidence, bool keepsTimeline)
      : evidence_(evidence), keepUntil_(keepsTimeline ? Report::kTimelineRows : 0), timelineRows_(keepUntil_) {}

  /// Either may be null.
  void addRow(const Effect* reference, const Effect* candidate, bool differs) {
    RawRow& row = recent_[rows_ % recent_.size()];
    row.hasReference = reference != nullptr;
    row.hasCandidate = candidate != nullptr;
    row.differs = differs;
    if (reference != nullptr) row.reference = *reference;
    if (candidate != nullptr) row.candidate = *candidate;
    if (rows_ < keepUntil_) kept_[rows_] = row;
    ++rows_;
    matches_ += differs ? 0 : 1;
  }

  /// Names a finding for `retract` and `at`.
  using Ticket = size_t;
  static constexpr Ticket kDropped = SIZE_MAX;

  /// Counts one occurrence at the effect's site, before its rows are added. `make` runs only for a new site.
  /// What befalls an object that the program reaches through a plain pointer is at most a warning.
  Ticket add(FindingKind kind, Severity severity, const Effect& effect, const std::function<Finding()>& make,
             size_t rows = 1);
  /// For a finding that belongs to no effect.
  Ticket add(Finding finding, size_t rows = 1);
  /// An occurrence turned out to be part of another finding, which inherits its rows.
  void retract(Ticket ticket, Ticket heir = kDropped);
  /// Forgets all that was found since the builds were last in step, but for a counter read that a loop keeps losing.
  void retractGap();
  const Finding* at(Ticket ticket) const { return ticket == kDropped ? nullptr : &entries_[ticket].finding; }
  /// A few effects in a row have matched.
  void closeGap() { gapStart_ = entries_.size(); }

  bool hasError() const;
  std::vector<Finding> findings() const;
  std::vector<Row> timeline() const { return rowsIn({{0, timelineRows_}}); }

 private:
  struct RawRow {
    Effect reference, candidate;
    bool hasReference = false, hasCandidate = false, differs = false;
  };
  using RowRange = std::pair<uint64_t, uint64_t>;
  struct Entry {
    Finding finding;
    std::vector<RowRange> rows;
    /// Effects of one packet count once.
    uint64_t lastRetired = UINT64_MAX;
    uint64_t lastMatches = 0;
    /// It is a counter read that came up again, after effects that matched.
    bool timesLoop = false;
  };
  using Key = std::tuple<FindingKind, Severity, SubjectId, GuestAddress, GuestAddress, GuestAddress>;

  RowRange keepRows(size_t rows);
  std::vector<Row> rowsIn(const std::vector<RowRange>& ranges) const;

  const Evidence& evidence_;
  std::array<RawRow, 4> recent_;
  std::map<uint64_t, RawRow> kept_;
  uint64_t rows_ = 0, matches_ = 0, keepUntil_;
  const uint64_t timelineRows_;

  std::vector<Entry> entries_;
  std::map<Key, Ticket> tickets_;
  size_t gapStart_ = 0;
};

}  // namespace stickler::check
