#include <fmt/core.h>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

std::string helpFor(const Evidence& evidence, const Effect& effect) {
  const Subject& subject = evidence.subjects()[effect.subject];
  const image::SourceFrame& frame = evidence.referenceLocator.frameOf(effect);
  const VolatileSite* site = evidence.watchlist.siteAt(effect.pc);
  const SourceFacts* facts = evidence.watchlist.facts;
  if (subject.kind == Subject::Kind::Event) return {};
  if (!effect.isAccess()) {
    return frame.file.ends_with(".ll")
               ? "a call that is `readnone` or `readonly` may be merged or dropped; `inaccessiblememonly` keeps it"
               : "an asm statement with outputs is treated as pure unless it is `volatile`";
  }
  if (subject.kind == Subject::Kind::Device && site == nullptr) {
    return facts != nullptr && facts->knowsVolatileSites ? "the compiler did not take this access for a volatile one; "
                                                           "use a pointer to `volatile`, and scalar accesses"
                                                         : "a device register needs a pointer to `volatile`";
  }
  if (isPiece(evidence) || (site != nullptr && site->whole) ||
      (site == nullptr && facts != nullptr && facts->knowsVolatileSites)) {
    return "compilers lose `volatile` in casts and when they copy or pass a whole struct; access its members one by "
           "one";
  }
  return "the access is volatile: unless a function around it is wrongly `const` or `pure`, or the program's behaviour "
         "is undefined, the compiler is at fault";
}

}  // namespace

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
