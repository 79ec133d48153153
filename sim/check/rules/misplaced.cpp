#include <fmt/core.h>

#include "check/pass/locator.h"
#include "check/rules/second_look.h"
#include "image/sections.h"

namespace stickler::check {
namespace {

std::string_view sectionAt(const std::vector<image::Section>& sections, GuestAddress pc) {
  const auto found =
      std::ranges::find_if(sections, [&](const image::Section& section) { return section.range.contains(pc); });
  return found != sections.end() ? std::string_view(found->name) : std::string_view();
}

/// Such a section only keeps code together, to pack it or to discard it after start-up.
bool isMereGrouping(std::string_view section) {
  return section.starts_with(".text") || section == ".init.text" || section == ".exit.text";
}

}  // namespace

void findMisplaced(const Comparison& comparison, Pass& pass) {
  const Build& reference = *comparison.reference;
  const std::vector<image::Section> ours = image::readCodeSections(*reference.program),
                                    theirs = image::readCodeSections(*comparison.candidate.program);
  const std::string_view usual = sectionAt(ours, reference.entryOf("main").value_or(reference.program->entry));
  std::set<std::string> reported;
  for (const auto& [mine, other] : pass.sites) {
    const std::string_view wanted = sectionAt(ours, mine.pc), given = sectionAt(theirs, other.pc);
    if (wanted.empty() || given.empty() || wanted == given || wanted == usual || isMereGrouping(wanted)) continue;
    const std::string& function = reference.debug.framesAt(mine.pc).back().function;
    if (!reported.insert(function).second) continue;
    pass.report.findings.push_back({
        .kind = FindingKind::Misplaced,
        .severity = Severity::Warning,
        .subject = function,
        .message = fmt::format("{} is in {}, but its {} now runs from {}", function, wanted,
                               phraseOf(mine, pass.subjects), given),
        .help = "a section does not keep a function from being inlined; add `noinline`",
        .reference = plainSite(reference, mine.pc),
        .candidate = plainSite(comparison.candidate, other.pc),
    });
    if (comparison.candidate.debug.framesAt(other.pc).size() <= reference.debug.framesAt(mine.pc).size()) continue;
    pass.report.findings.back().blame = Blame::Source;
    pass.report.findings.back().blameReason = "the function was inlined, and nothing forbids that";
  }
}

}  // namespace stickler::check
