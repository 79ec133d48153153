#include <fmt/core.h>

#include "check/rules/rules.h"

namespace stickler::check {

bool blamePlainAccess(const Evidence& evidence, const Effect& effect, Finding& finding) {
  if (!effect.isAccess() || effect.label != image::Label::Plain) return false;
  const Subject& subject = evidence.subjects()[effect.subject];
  const image::Layout* element = subject.layout.get();
  while (element != nullptr && element->element) element = element->element.get();
  if (subject.kind == Subject::Kind::Device) {
    // Then it is the compiler that has lost the qualifier.
    const image::SourceFrame& place = evidence.referenceLocator.frameOf(effect);
    if (evidence.facts != nullptr && evidence.facts->copiesVolatile(place)) return false;
    finding.blameReason = "the compiler did not take this access to a device for a volatile one";
    finding.help = "use a pointer to `volatile`, and scalar accesses";
  } else if (element != nullptr && element->isScalar() && !evidence.watchlist.isWatched(effect.subject)) {
    // A struct's members are another matter, since compilers copy structs with plain accesses of their own.
    finding.blameReason = fmt::format(
        "the program reaches {} through a pointer that is not `volatile`, which is undefined", subject.name);
    finding.help = "look for a cast that drops `volatile`";
  } else {
    return false;
  }
  finding.blame = Blame::Source;
  return true;
}

Finding describeElided(const Evidence& evidence, const Sighting& ours, Severity severity) {
  const Effect& effect = ours.effect;
  Finding finding = evidence.about(FindingKind::Elided, severity, &ours, nullptr);
  finding.message = fmt::format("{} was elided", evidence.phrase(effect));
  if (severity != Severity::Error) {
    finding.message += ", just before a trap that both builds take";
    finding.help = "an undefined operation may be hoisted above a volatile access";
  } else if (evidence.kindOf(effect) == Subject::Kind::Event || blamePlainAccess(evidence, effect, finding)) {
    // Nothing more is known.
  } else if (!effect.isAccess()) {
    finding.help =
        evidence.referenceLocator.frameOf(effect).file.ends_with(".ll")
            ? "a call that is `readnone` or `readonly` may be merged or dropped; `inaccessiblememonly` keeps it"
            : "an asm statement with outputs is treated as pure unless it is `volatile`";
  } else if (evidence.kindOf(effect) == Subject::Kind::Device && effect.label == image::Label::Unknown) {
    finding.help = "a device register needs a pointer to `volatile`";
  } else if (evidence.groups.isPiece(effect) || effect.label == image::Label::Plain) {
    finding.help = kCopyHelp;
  }
  if (std::optional<Site> call = evidence.referenceLocator.callOf(effect, ours.site)) {
    finding.remarks.push_back({fmt::format("{} was called from here", ours.site.source.function), std::move(*call)});
  }
  return finding;
}

}  // namespace stickler::check
