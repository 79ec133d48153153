#include <fmt/core.h>

#include "check/rules/rules.h"

namespace stickler::check {

Finding describeValue(const Evidence& evidence, const Effect& theirs) {
  const Effect& ours = *evidence.reference.at(0);
  Finding finding = evidence.about(FindingKind::Value, Severity::Warning, true, false);
  finding.candidate = evidence.candidateLocator.siteOf(theirs, nullptr, nullptr);
  finding.message = ours.kind == Effect::Kind::Marker
                        ? fmt::format("{} has the operands ({:#x}, {:#x}), not ({:#x}, {:#x})", evidence.phrase(ours),
                                      theirs.operands[0], theirs.operands[1], ours.operands[0], ours.operands[1])
                        : fmt::format("{} carries {:#x}, not {:#x}", evidence.phrase(ours), theirs.value, ours.value);
  finding.help = ours.kind == Effect::Kind::Read
                     ? "a plain store to this memory may have been moved or dropped; it needs `volatile` or a barrier"
                     : "look for an uninitialised variable or other undefined behaviour in what computes it";
  return finding;
}

}  // namespace stickler::check
