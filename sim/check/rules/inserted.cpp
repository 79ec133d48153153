#include <fmt/core.h>

#include "check/rules/rules.h"

namespace stickler::check {

Finding describeInserted(const Evidence& evidence) {
  const Effect& effect = *evidence.candidate.at(0);
  Finding finding = evidence.about(FindingKind::Inserted, Severity::Error, false, true);
  finding.message = fmt::format("{} was inserted", evidence.phrase(effect));
  if (evidence.subjects().kindOf(effect.subject) == Subject::Kind::Device) {
    finding.help =
        "an access through a plain pointer may be repeated, or made before its guard; use a pointer to `volatile`";
  } else if (!effect.isAccess() && evidence.subjects().kindOf(effect.subject) != Subject::Kind::Event) {
    finding.help = "an asm statement that is not `volatile`, or a `speculatable` call, may run before its guard";
  }
  return finding;
}

}  // namespace stickler::check
