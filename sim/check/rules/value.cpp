#include <fmt/core.h>

#include "check/rules/rules.h"

namespace stickler::check {

namespace {

bool followsInterrupt(const Lookahead& reference) {
  for (size_t back = 1; back < Lookahead::kHistory && reference.before(back) != nullptr; ++back) {
    if (reference.before(back)->kind == Effect::Kind::Interrupt) return true;
  }
  return false;
}

const char* helpFor(const Evidence& evidence, const Effect& effect) {
  if (effect.kind == Effect::Kind::Read)
    return "a plain store to this memory may have been moved or dropped; it needs `volatile` or a barrier";
  if (followsInterrupt(evidence.reference)) {
    return "plain data that an interrupt handler shares may be accessed on the wrong side of its volatile flag; make "
           "it `volatile` too, or put `__asm__ volatile(\"\" ::: \"memory\")` between them";
  }
  return "look for an uninitialised variable or other undefined behaviour in what computes it";
}

}  // namespace

Finding describeValue(const Evidence& evidence, const Effect& theirs) {
  const Effect& ours = *evidence.reference.at(0);
  Finding finding = evidence.about(FindingKind::Value, Severity::Warning, true, false);
  finding.candidate = evidence.candidateLocator.siteOf(theirs, nullptr, nullptr);
  finding.message = ours.kind == Effect::Kind::Marker
                        ? fmt::format("{} has the operands ({:#x}, {:#x}), not ({:#x}, {:#x})", evidence.phrase(ours),
                                      theirs.operands[0], theirs.operands[1], ours.operands[0], ours.operands[1])
                        : fmt::format("{} carries {:#x}, not {:#x}", evidence.phrase(ours), theirs.value, ours.value);
  finding.help = helpFor(evidence, ours);
  return finding;
}

}  // namespace stickler::check
