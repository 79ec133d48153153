#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

auto shapesOf(std::span<const Effect> effects) {
  std::vector<std::tuple<SubjectId, Effect::Kind, uint64_t, uint8_t>> shapes;
  shapes.reserve(effects.size());
  for (const Effect& effect : effects) shapes.emplace_back(effect.subject, effect.kind, effect.offset, effect.size);
  return shapes;
}

/// A device sees every access. In memory, a handler or another hart sees only a struct's scalar being torn or fused
/// with the next, or updates of bit-fields being merged.
bool isNoticeable(const Evidence& evidence, std::span<const Effect> ours, std::span<const Effect> theirs) {
  const std::shared_ptr<const image::Layout>& layout = evidence.subjects()[ours.front().subject].layout;
  if (!layout || !layout->hasVolatile) return false;
  const auto isScalar = [&](const Effect& effect) {
    const image::Footprint footprint = layout->footprint({effect.offset, effect.size});
    return !footprint.isPiece && !footprint.inWiderScalar && footprint.plainBytes == 0;
  };
  const auto writesOf = [&](std::span<const Effect> effects) {
    return std::ranges::count_if(effects, [&](const Effect& effect) {
      return effect.kind == Effect::Kind::Write && effect.subject == ours.back().subject &&
             Matcher::overlap(effect, ours.back());
    });
  };
  return (layout->isVolatile && std::ranges::all_of(ours, isScalar) && !std::ranges::all_of(theirs, isScalar)) ||
         writesOf(ours) > writesOf(theirs) + 1;
}

}  // namespace

std::optional<Finding> describeGroup(const Evidence& evidence, const Group& group, std::span<const Effect> all,
                                     std::span<const Effect> members) {
  const auto isShared = [&](const Effect& effect) {
    return !effect.optional && evidence.kindOf(effect) != Subject::Kind::Local && effect.area == Effect::Area::Other;
  };
  std::vector<Effect> ours, theirs;
  std::ranges::copy_if(all, std::back_inserter(ours), isShared);
  std::ranges::copy_if(members, std::back_inserter(theirs), [&](const Effect& effect) {
    return std::ranges::any_of(ours, [&](const Effect& mine) { return mine.subject == effect.subject; });
  });
  const auto before = shapesOf(ours), after = shapesOf(theirs);
  if (theirs.empty() || before == after) return std::nullopt;

  const bool isOutside = std::ranges::any_of(ours, [&](const Effect& effect) {
    return evidence.kindOf(effect) != Subject::Kind::Global && evidence.kindOf(effect) != Subject::Kind::Memory;
  });
  const auto sight = [](const Locator& locator, const Effect& effect) {
    return Sighting{effect, locator.siteOf(effect, nullptr, nullptr)};
  };
  if (!group.crossed && !std::ranges::is_permutation(before, after)) {
    std::vector<Sighting> mine, other;
    for (const Effect& effect : ours)
      mine.push_back(mine.empty() ? sight(evidence.referenceLocator, effect) : Sighting{effect});
    for (const Effect& effect : theirs)
      other.push_back(other.empty() ? sight(evidence.candidateLocator, effect) : Sighting{effect});
    return describeResized(evidence, mine, other,
                           isOutside || isNoticeable(evidence, ours, theirs) ? Severity::Warning : Severity::Note);
  }
  const size_t first = std::ranges::mismatch(before, after).in1 - before.begin();
  const Sighting mine = sight(evidence.referenceLocator, group.crossed ? all[group.crossed->first] : ours[first]),
                 other = sight(evidence.candidateLocator, theirs[std::min(first, theirs.size() - 1)]);
  const std::string earlier = evidence.phrase(mine.effect),
                    later = evidence.phrase(group.crossed ? all[group.crossed->second] : other.effect);
  const bool crossesCall = group.crossed && evidence.watchlist.compilersDiffer;
  Finding finding = evidence.about(
      FindingKind::Reordered, isOutside || group.crossedInPacket || crossesCall ? Severity::Warning : Severity::Note,
      &mine, &other);
  if (!group.crossed) {
    finding.message = fmt::format("the pieces of one access changed places: {} now comes before {}", later, earlier);
    finding.help = "C leaves the order within a struct copy or a misaligned access open; access the members one by one";
  } else if (group.crossedInPacket) {
    finding.message = fmt::format("{} and {} share a packet, which does not keep their order", earlier, later);
    finding.help =
        "put `__asm__ volatile(\"\" ::: \"memory\")` between them, or build with "
        "`-mllvm -hexagon-packetize-volatiles=false`";
  } else {
    finding.message = fmt::format("{} and {} changed places within one expression", earlier, later);
    finding.help = "C leaves this order open; if it matters, give each access a statement of its own";
  }
  return finding;
}

}  // namespace stickler::check
