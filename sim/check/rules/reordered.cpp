#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

constexpr size_t kLongestExpression = 64;

/// How many effects the next packet has. They arrive together, so this runs the build no further.
size_t effectsOfPacket(Lookahead& lookahead) {
  const Effect& first = *lookahead.at(0);
  size_t count = 1;
  while (count < lookahead.size() && lookahead.at(count)->retired == first.retired &&
         lookahead.at(count)->pc == first.pc)
    ++count;
  return count;
}

/// The shortest run of the candidate's effects that is a permutation of some of the reference's first `count`, in
/// which an effect comes before an earlier one only if the two may cross.
template <typename MayCross>
std::optional<Stretch> findPermutation(const Evidence& evidence, size_t count, MayCross mayCross) {
  if (count == 1) return std::nullopt;
  Lookahead& reference = evidence.reference;
  while (reference.at(count - 1) == nullptr) --count;
  std::vector<bool> matched(count);
  size_t matches = 0, end = 0;
  for (size_t taken = 0; taken < 2 * kLongestExpression && evidence.candidate.at(taken) != nullptr; ++taken) {
    const Effect& effect = *evidence.candidate.at(taken);
    size_t index = 0;
    while (index < count && (matched[index] || !evidence.matcher.same(*reference.at(index), effect))) ++index;
    bool fits = index != count;
    for (size_t earlier = 0; fits && earlier < index; ++earlier)
      fits = matched[earlier] || mayCross(*reference.at(earlier), *reference.at(index));
    if (!fits) {
      if (evidence.mayBePlain(effect)) continue;
      break;
    }
    if (index == 0 && matches == 0) break;
    matched[index] = true;
    end = std::max(end, index + 1);
    if (++matches == end) return Stretch{FindingKind::Reordered, Severity::Warning, end, taken + 1};
  }
  return std::nullopt;
}

std::optional<Stretch> findWithinExpression(const Evidence& evidence) {
  Lookahead& reference = evidence.reference;
  size_t count = 1;
  while (count < kLongestExpression && reference.at(count) != nullptr &&
         evidence.referenceLocator.sameExpression(*reference.at(count - 1), *reference.at(count))) {
    ++count;
  }
  return findPermutation(evidence, count, [](const Effect&, const Effect&) { return true; });
}

std::optional<Stretch> findWithinPacket(const Evidence& evidence) {
  const size_t ours = effectsOfPacket(evidence.reference), theirs = effectsOfPacket(evidence.candidate);
  const std::optional<Stretch> stretch = findPermutation(evidence, std::max(ours, theirs), areUnorderedInPacket);
  const bool fits = stretch && (stretch->referenceEffects <= ours || stretch->candidateEffects <= theirs);
  return fits ? stretch : std::nullopt;
}

/// One compiler settles the order of calls before it optimises, so there a change is its optimiser's doing.
std::optional<Stretch> findAmongCalls(const Evidence& evidence) {
  if (!evidence.watchlist.compilersDiffer) return std::nullopt;
  const auto mayCross = [&](const Effect& earlier, const Effect& later) {
    return evidence.referenceLocator.inOperandsOfOneExpression(earlier, later);
  };
  return findPermutation(evidence, kLongestExpression, mayCross);
}

}  // namespace

std::optional<Stretch> findOpenOrder(const Evidence& evidence) {
  for (const auto find : {findWithinExpression, findWithinPacket, findAmongCalls}) {
    if (const std::optional<Stretch> stretch = find(evidence)) return stretch;
  }
  return std::nullopt;
}

Finding describeOpenOrder(const Evidence& evidence, const Stretch& stretch) {
  Finding finding = evidence.about(FindingKind::Reordered, stretch.severity, true, true);
  const std::string first = evidence.phrase(*evidence.reference.at(0)),
                    second = evidence.phrase(*evidence.candidate.at(0));
  if (isPiece(evidence)) {
    finding.message = fmt::format("the pieces of one access changed places: {} now comes before {}", second, first);
    finding.help = "C leaves the order within a struct copy or a misaligned access open; access the members one by one";
  } else if (findWithinPacket(evidence)) {
    finding.message = fmt::format("{} and {} share a packet, which does not keep their order", first, second);
    finding.help = "put `__asm__ volatile(\"\" ::: \"memory\")` between them to keep them in separate packets";
  } else {
    finding.message = fmt::format("{} and {} changed places within one expression", first, second);
    finding.help = "C leaves this order open; if it matters, give each access a statement of its own";
  }
  return finding;
}

Finding describeReordered(const Evidence& evidence, const Effect& moved, const Effect& crossed, bool later,
                          Severity severity) {
  Finding finding{FindingKind::Reordered, severity, nameOf(moved, evidence.subjects())};
  finding.message =
      fmt::format("{} was moved {} {}", evidence.phrase(moved), later ? "after" : "before", evidence.phrase(crossed));
  const auto isPlainDevice = [&](const Effect& effect) {
    return evidence.subjects().kindOf(effect.subject) == Subject::Kind::Device &&
           evidence.watchlist.siteAt(effect.pc) == nullptr;
  };
  const auto isCopied = [&](const Effect& effect) {
    return effect.isAccess() && evidence.watchlist.isCopyOrPlain(effect.pc);
  };
  if (severity != Severity::Error) {
    finding.help = "C leaves the order within one expression open";
  } else if (!moved.isAccess() && !evidence.referenceLocator.frameOf(moved).file.ends_with(".ll")) {
    finding.help = "an asm statement keeps its place among other effects only if it is `volatile`";
  } else if (isPlainDevice(moved) || isPlainDevice(crossed)) {
    finding.help = "accesses through plain pointers may change places; use pointers to `volatile`";
  } else if (isCopied(moved) || isCopied(crossed)) {
    finding.help = kCopyHelp;
  }
  return finding;
}

}  // namespace stickler::check
