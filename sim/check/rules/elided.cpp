#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

std::string helpFor(const Evidence& evidence, const Effect& effect) {
  const Subject& subject = evidence.subjects()[effect.subject];
  const image::SourceFrame& frame = evidence.referenceLocator.frameOf(effect);
  const Watchlist& watchlist = evidence.watchlist;
  if (subject.kind == Subject::Kind::Event) return {};
  if (!effect.isAccess()) {
    return frame.file.ends_with(".ll")
               ? "a call that is `readnone` or `readonly` may be merged or dropped; `inaccessiblememonly` keeps it"
               : "an asm statement with outputs is treated as pure unless it is `volatile`";
  }
  if (subject.kind == Subject::Kind::Device && watchlist.siteAt(effect.pc) == nullptr) {
    return watchlist.knowsVolatileSites() ? "the compiler did not take this access for a volatile one; "
                                            "use a pointer to `volatile`, and scalar accesses"
                                          : "a device register needs a pointer to `volatile`";
  }
  if (isPiece(evidence) || watchlist.isCopyOrPlain(effect.pc)) return kCopyHelp;
  return "the access is volatile: unless a function around it is wrongly `const` or `pure`, or the program's behaviour "
         "is undefined, the compiler is at fault";
}

bool isOfSameSort(const Effect& a, const Effect& b) { return a.subject == b.subject && a.kind == b.kind; }

/// The effects at the head of a lookahead that go the same way to the same subject.
struct Repeats {
  size_t length = 0;
  /// Those that touch the bytes in question.
  size_t overlapping = 0;
};

Repeats repeatsOf(const Effect& access, Lookahead& lookahead, bool evenOptional) {
  constexpr size_t kLongest = 256;
  Repeats repeats;
  for (; repeats.length < std::min(kLongest, lookahead.size()); ++repeats.length) {
    const Effect& effect = *lookahead.at(repeats.length);
    if (!isOfSameSort(effect, access)) break;
    if (Matcher::overlap(effect, access) && (evenOptional || !effect.optional)) ++repeats.overlapping;
  }
  return repeats;
}

}  // namespace

bool isElidedAmongRepeats(const Evidence& evidence) {
  Lookahead &reference = evidence.reference, &candidate = evidence.candidate;
  const Effect &ours = *reference.at(0), &theirs = *candidate.at(0);
  const Matcher& matcher = evidence.matcher;
  if (!ours.isAccess() || ours.optional || evidence.mayBePlain(theirs) || !isOfSameSort(ours, theirs) ||
      matcher.mayBeOnSameLine(ours, theirs)) {
    return false;
  }
  const Repeats before = repeatsOf(ours, reference, false), after = repeatsOf(ours, candidate, true);
  if (after.overlapping >= before.overlapping) return false;

  // Lines may be wrong, so they only choose which one is lost. That one is must be sure: both builds go on alike.
  if (before.length == reference.size() || after.length == candidate.size()) {
    const auto endsThere = [](const Lookahead& side, size_t length) {
      return length == side.size() && side.ending() && side.ending()->kind == run::Outcome::Kind::Exited;
    };
    if (!endsThere(reference, before.length) || !endsThere(candidate, after.length)) return false;
  } else {
    const Effect& next = *reference.at(before.length);
    if (isOfSameSort(next, ours) || next.optional || candidate.at(after.length)->optional ||
        !isOfSameSort(next, *candidate.at(after.length)) ||
        evidence.referenceLocator.sameExpression(*reference.at(before.length - 1), next)) {
      return false;
    }
  }
  for (size_t index = 1; index < before.length; ++index) {
    const Effect& later = *reference.at(index);
    if (matcher.overlapOnLine(later, theirs) && !evidence.referenceLocator.sameExpression(ours, later)) return true;
  }
  return false;
}

Finding describeElided(const Evidence& evidence, Severity severity) {
  const Effect* effect = evidence.reference.at(0);
  // A swap is a read and a write, and the write is what matters.
  const Effect* next = evidence.reference.at(1);
  if (next != nullptr && next->retired == effect->retired && next->subject == effect->subject &&
      next->kind == Effect::Kind::Write) {
    effect = next;
  }
  Finding finding = evidence.about(FindingKind::Elided, severity, true, false);
  finding.message = fmt::format("{} was elided", evidence.phrase(*effect));
  if (severity == Severity::Error) {
    finding.help = helpFor(evidence, *effect);
  } else {
    finding.message += ", just before a trap that both builds take";
    finding.help = "an undefined operation may be hoisted above a volatile access";
  }
  if (std::optional<Site> call = evidence.referenceLocator.callOf(*effect, *finding.reference)) {
    finding.remarks.push_back(
        {fmt::format("{} was called from here", finding.reference->source.function), std::move(*call)});
  }
  return finding;
}

}  // namespace stickler::check
