#include "check/align/edit.h"

#include <algorithm>

namespace stickler::check {
namespace {

constexpr size_t kWindow = 32;
/// How many effects in a row must match to show that a long gap is over.
constexpr size_t kAnchor = 3;
constexpr size_t kSwapReach = 4;
/// Pairing two locals of different names, or two pieces of one access, costs less than an edit, but not nothing.
constexpr unsigned kEditCost = 4, kRenameCost = 1;

using Effects = std::vector<const Effect*>;

struct Window {
  Effects effects;
  /// The program ends here, so what the other side has left is really left over.
  bool complete = false;
};

template <typename Counts>
Window gather(Lookahead& lookahead, size_t most, Counts counts) {
  Window window;
  size_t index = 0;
  for (; window.effects.size() < most && lookahead.at(index) != nullptr; ++index) {
    if (index == 0 || counts(*lookahead.at(index))) window.effects.push_back(lookahead.at(index));
  }
  window.complete =
      index == lookahead.size() && lookahead.ending() && lookahead.ending()->kind == run::Outcome::Kind::Exited;
  return window;
}

struct Costs {
  unsigned missing = 0, extra = 0, changed = UINT16_MAX;

  unsigned least() const { return std::min({missing, extra, changed}); }
};

/// The pieces of one access come in any order, and that must not hide that the builds are in step there.
bool mayBeOtherPiece(const Evidence& evidence, const Effect& ours, const Effect& theirs) {
  constexpr uint64_t kNear = 16;
  return ours.isAccess() && ours.subject == theirs.subject && ours.kind == theirs.kind &&
         ours.offset - theirs.offset + kNear < 2 * kNear && evidence.matcher.onSameLine(ours, theirs);
}

/// Edit distance from each pair of places to the far edge of either window.
Costs costsOf(const Evidence& evidence, const Window& reference, const Window& candidate) {
  const size_t rows = reference.effects.size(), columns = candidate.effects.size();
  const auto skipReference = [&](size_t row) { return reference.effects[row]->optional ? 0U : kEditCost; };

  std::array<std::array<unsigned, kWindow + 1>, kWindow + 1> distance{};
  for (size_t row = rows; candidate.complete && row-- != 0;)
    distance[row][columns] = distance[row + 1][columns] + skipReference(row);
  for (size_t column = columns; reference.complete && column-- != 0;) {
    distance[rows][column] = distance[rows][column + 1] + kEditCost;
  }
  Costs costs;
  for (size_t row = rows; row-- != 0;) {
    for (size_t column = columns; column-- != 0;) {
      const Effect& ours = *reference.effects[row];
      const Effect& theirs = *candidate.effects[column];
      costs = {distance[row + 1][column] + skipReference(row), distance[row][column + 1] + kEditCost};
      if (evidence.matcher.same(ours, theirs)) {
        costs.changed =
            distance[row + 1][column + 1] + (ours.subject == theirs.subject || theirs.optional ? 0 : kRenameCost);
      } else if (evidence.matcher.samePlace(ours, theirs)) {
        costs.changed = distance[row + 1][column + 1] + kEditCost;
      } else if (row + column != 0 && mayBeOtherPiece(evidence, ours, theirs)) {
        costs.changed = distance[row + 1][column + 1] + kRenameCost;
      }
      distance[row][column] = costs.least();
    }
  }
  return costs;
}

/// The least count of `longer`'s effects to skip, so that it goes on as `other` does.
template <typename Same>
size_t gapIn(const Effects& longer, const Effects& other, Same same) {
  for (size_t gap = 1; gap < longer.size(); ++gap) {
    const size_t anchor = std::min({kAnchor, other.size(), longer.size() - gap});
    const auto first = longer.begin() + static_cast<ptrdiff_t>(gap);
    if (std::equal(first, first + static_cast<ptrdiff_t>(anchor), other.begin(), same)) return gap;
  }
  return SIZE_MAX;
}

bool loops(const Effects& effects) {
  return static_cast<size_t>(std::ranges::count(effects, effects.front()->pc, &Effect::pc)) > kWindow;
}

Edit acrossLongGap(const Evidence& evidence) {
  const Effects reference =
      gather(evidence.reference, Lookahead::kReach, [](const Effect& effect) { return !effect.optional; }).effects;
  const Effects candidate =
      gather(evidence.candidate, Lookahead::kReach, [](const Effect& effect) { return !effect.optional; }).effects;
  const Matcher& matcher = evidence.matcher;
  const size_t missing =
      gapIn(reference, candidate, [&](auto* ours, auto* theirs) { return matcher.same(*ours, *theirs); });
  const size_t extra =
      gapIn(candidate, reference, [&](auto* theirs, auto* ours) { return matcher.same(*ours, *theirs); });
  if (missing != extra) return missing < extra ? Edit::Missing : Edit::Extra;
  return loops(candidate) && !loops(reference) ? Edit::Extra : Edit::Missing;
}

}  // namespace

Edit firstEdit(const Evidence& evidence) {
  const Matcher& matcher = evidence.matcher;
  const Window reference = gather(evidence.reference, kWindow, [](const Effect&) { return true; });
  const Window candidate = gather(evidence.candidate, kWindow, [&](const Effect& effect) {
    return !evidence.mayBePlain(effect) ||
           std::ranges::any_of(reference.effects, [&](const Effect* other) { return matcher.same(*other, effect); });
  });
  const Costs costs = costsOf(evidence, reference, candidate);
  if (costs.changed == costs.least()) {
    // Two writes that change places cost the same as two new values.
    const auto comesSoon = [](const Effects& effects, auto isIt) {
      return std::any_of(effects.begin(),
                         effects.begin() + static_cast<ptrdiff_t>(std::min(kSwapReach, effects.size())), isIt);
    };
    const bool swapped =
        costs.missing == costs.changed &&
        comesSoon(candidate.effects, [&](auto* theirs) { return matcher.same(*reference.effects[0], *theirs); }) &&
        comesSoon(reference.effects, [&](auto* ours) { return matcher.same(*ours, *candidate.effects[0]); });
    return swapped ? Edit::Missing : Edit::Changed;
  }
  if (costs.least() > kEditCost * kWindow * 3 / 4) return acrossLongGap(evidence);
  // A candidate that stopped short has an edge that is cheap to reach, but its effects are no less real for that.
  if (!candidate.complete && candidate.effects.size() < kWindow && costs.extra < costs.missing) {
    const auto isNext = [&](const Effect* ours) { return matcher.same(*ours, *candidate.effects[0]); };
    const auto isOurs = [&](const Effect* theirs) { return matcher.same(*reference.effects[0], *theirs); };
    if (std::ranges::any_of(reference.effects, isNext) && std::ranges::none_of(candidate.effects, isOurs))
      return Edit::Missing;
  }
  return costs.missing <= costs.extra ? Edit::Missing : Edit::Extra;
}

}  // namespace stickler::check
