#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

constexpr size_t kLongestExpression = 64;

bool sharePacket(const Effect* a, const Effect* b) {
  return a != nullptr && b != nullptr && a->retired == b->retired && a->pc == b->pc && a->isAccess() && b->isAccess() &&
         a->kind == Effect::Kind::Read && b->kind == Effect::Kind::Read;
}

bool eitherSharesPacket(const Evidence& evidence) {
  // A packet's effects arrive together, so this runs the candidate no further.
  return sharePacket(evidence.reference.at(0), evidence.reference.at(1)) ||
         (evidence.candidate.size() > 1 && sharePacket(evidence.candidate.at(0), evidence.candidate.at(1)));
}

/// The shortest run of the candidate's effects that is a permutation of some of the reference's first `count`.
std::optional<Stretch> findPermutation(const Evidence& evidence, size_t count) {
  std::vector<bool> matched(count);
  size_t matches = 0, end = 0;
  for (size_t taken = 0; taken < 2 * kLongestExpression && evidence.candidate.at(taken) != nullptr; ++taken) {
    const Effect& effect = *evidence.candidate.at(taken);
    size_t index = 0;
    while (index < count && (matched[index] || !evidence.matcher.same(*evidence.reference.at(index), effect))) ++index;
    if (index == count) {
      if (evidence.mayBePlain(effect)) continue;
      break;
    }
    matched[index] = true;
    end = std::max(end, index + 1);
    if (++matches == end) return Stretch{FindingKind::Reordered, Severity::Warning, end, taken + 1};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Stretch> findOpenOrder(const Evidence& evidence) {
  Lookahead& reference = evidence.reference;
  size_t count = 1;
  while (count < kLongestExpression && reference.at(count) != nullptr &&
         evidence.referenceLocator.sameExpression(*reference.at(count - 1), *reference.at(count))) {
    ++count;
  }
  if (count == 1 && reference.at(1) != nullptr && eitherSharesPacket(evidence)) count = 2;
  return count == 1 ? std::nullopt : findPermutation(evidence, count);
}

Finding describeOpenOrder(const Evidence& evidence, const Stretch& stretch) {
  Finding finding = evidence.about(FindingKind::Reordered, stretch.severity, true, true);
  const std::string first = evidence.phrase(*evidence.reference.at(0)),
                    second = evidence.phrase(*evidence.candidate.at(0));
  if (isPiece(evidence)) {
    finding.message = fmt::format("the pieces of one access changed places: {} now comes before {}", second, first);
    finding.help = "C leaves the order within a struct copy or a misaligned access open; access the members one by one";
  } else if (eitherSharesPacket(evidence)) {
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
  if (severity != Severity::Error) {
    finding.help = "C leaves the order within one expression open";
  } else if (!moved.isAccess() && !evidence.referenceLocator.frameOf(moved).file.ends_with(".ll")) {
    finding.help = "an asm statement keeps its place among other effects only if it is `volatile`";
  } else if (isPlainDevice(moved) || isPlainDevice(crossed)) {
    finding.help = "accesses through plain pointers may change places; use pointers to `volatile`";
  }
  return finding;
}

}  // namespace stickler::check
