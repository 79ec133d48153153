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

constexpr size_t kMostRepeats = 32;

bool exitsAfter(const Lookahead& side, size_t count) {
  return count == side.size() && side.ending() && side.ending()->kind == run::Outcome::Kind::Exited;
}

/// How often the candidate can make the access before it does something else. It is run no further for this.
std::optional<size_t> mostRepeatsOf(const Evidence& evidence, const Effect& access) {
  Lookahead& candidate = evidence.candidate;
  const Effect* other = nullptr;
  size_t repeats = 0, index = 0;
  for (; index < std::min(2 * kMostRepeats, candidate.size()); ++index) {
    const Effect& effect = *candidate.at(index);
    // Loads of one packet have no order.
    if (other != nullptr && effect.retired != other->retired) return repeats;
    if (isOfSameSort(effect, access)) {
      repeats += Matcher::overlap(effect, access) ? 1 : 0;
    } else if (!evidence.mayBePlain(effect)) {
      other = &effect;
    }
  }
  return exitsAfter(candidate, index) ? std::optional(repeats) : std::nullopt;
}

}  // namespace

bool isElidedAmongRepeats(const Evidence& evidence) {
  Lookahead& reference = evidence.reference;
  const Effect &ours = *reference.at(0), &theirs = *evidence.candidate.at(0);
  if (!ours.isAccess() || ours.optional || !isOfSameSort(ours, theirs) || evidence.mayBePlain(theirs)) return false;

  // The counts must show that one is lost. They come first, because they are cheap.
  size_t length = 0, repeats = 0;
  for (; reference.at(length) != nullptr && isOfSameSort(*reference.at(length), ours); ++length) {
    if (length == kMostRepeats) return false;
    repeats += !reference.at(length)->optional && Matcher::overlap(*reference.at(length), ours) ? 1 : 0;
  }
  const size_t kept = repeats > 1 ? mostRepeatsOf(evidence, ours).value_or(repeats) : repeats;
  const Matcher& matcher = evidence.matcher;
  if (kept >= repeats || matcher.onSameLine(ours, theirs)) return false;
  const Locator& locator = evidence.referenceLocator;
  const Effect* next = reference.at(length);
  if (next != nullptr ? locator.sameExpression(*reference.at(length - 1), *next) : !exitsAfter(reference, length))
    return false;

  // Lines may be wrong, so they only choose which one. Where they say nothing, a copy is the likelier to be lost.
  const bool isCopied = evidence.watchlist.isCopyOrPlain(ours.pc);
  bool laterFitsBetter = false;
  for (size_t index = 1; index < length; ++index) {
    const Effect& later = *reference.at(index);
    if (later.optional) continue;
    if (locator.sameExpression(ours, later)) {
      repeats -= Matcher::overlap(later, ours) ? 1 : 0;
    } else if (Matcher::overlap(later, theirs)) {
      laterFitsBetter |= matcher.onSameLine(later, theirs) || (isCopied && !evidence.watchlist.isCopyOrPlain(later.pc));
    }
  }
  return laterFitsBetter && kept < repeats;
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
