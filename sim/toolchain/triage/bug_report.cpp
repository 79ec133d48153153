#include "toolchain/triage/bug_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "support/files.h"
#include "support/version.h"
#include "toolchain/side.h"
#include "toolchain/triage/bisect.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr size_t kEffectRows = 60;

/// The fence is longer than any run of backticks inside.
std::string fenced(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

std::string folded(std::string_view title, std::string_view body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, body);
}

/// Text that stays text in a heading or a table.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&#").find(c) != std::string_view::npos) safe += '\\';
    safe += c == '\n' ? ' ' : c;
  }
  return safe;
}

/// Instructions, labels and data; no other directives, and no comment lines.
std::string essentialAssembly(std::string_view assembly) {
  std::string kept;
  for (const auto range : std::views::split(assembly, '\n')) {
    const std::string_view line(range.begin(), range.end());
    const std::string_view code = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    const bool isLabel = !code.empty() && code.data() == line.data() && code.find(':') != std::string_view::npos;
    const auto starts = [&](std::string_view prefix) { return code.starts_with(prefix); };
    const bool isData =
        std::ranges::any_of(std::array{".insn", ".word", ".quad", ".dword", ".long", ".half", ".byte"}, starts);
    if (code.empty() || starts("#") || starts("//") || starts(".Lfunc_end") || (starts(".") && !isLabel && !isData))
      continue;
    kept.append(line).append("\n");
  }
  return kept;
}

std::string assemblySection(Side& side, const fs::path& folder) {
  std::string section;
  for (Unit unit : side.project().units) {
    if (unit.language == Language::Object || unit.language == Language::Assembly) continue;
    const Flags action{"-S", "-g0", "-w", "-fno-lto"};
    side.driver().compile(unit, action, folder / "shown.s");
    unit.flags = without(unit.flags, {"-iquote"});
    Command command = without(side.driver().command(unit), {"-Qunused", "-fno-crash", "-Wno-override", "-g"});
    command.front() = side.driver().compiler().name;
    section += fenced("sh", quoteCommand(command + Flags{"-S", unit.source.filename()})) +
               fenced("asm", essentialAssembly(readFile(folder / "shown.s")));
  }
  return section;
}

std::string effectsSection(const check::Report& report, const check::Finding& finding) {
  const bool isWhole = report.timeline.size() <= kEffectRows;
  std::string table = isWhole ? "" : "These are the effects around the first difference.\n\n";
  table += fmt::format("| | Reference ({}) | Candidate ({}) |\n|---|---|---|\n", report.referenceLabel,
                       report.candidateLabel);
  const auto cell = [](const std::optional<check::EffectLine>& effect) {
    if (!effect) return std::string("(none)");
    const uint32_t line = effect->site.source.line;
    return escaped(effect->text) + (line == 0 ? "" : fmt::format(" (line {})", line));
  };
  for (const check::Row& row : isWhole && !report.timeline.empty() ? report.timeline : finding.context) {
    table +=
        fmt::format("| {} | {} | {} |\n", row.differs ? "**differs**" : "", cell(row.reference), cell(row.candidate));
  }
  return table + "\n";
}

std::string passSection(const Job& job, const Lead& lead) {
  if (!job.build.candidateCommand.empty()) return "Not bisected: the candidate has a build command of its own.\n\n";
  const Bisection bisection = bisect(job, lead);
  std::string section = escaped(describe(bisection)) + "\n\n";
  if (bisection.ir.before.empty()) return section;
  return section + folded("IR before the pass", fenced("llvm", bisection.ir.before)) +
         folded("IR after the pass", fenced("llvm", bisection.ir.after));
}

}  // namespace

std::string writeBugReport(Job job, const check::Finding& finding) {
  const TemporaryFolder folder;
  job.compare.keepTimeline = true;
  Lead lead{.pair = buildPair(job.build, folder.path())};
  lead.report = comparePair(job, lead.pair);
  const check::Finding* again = findAgain(lead.report, finding);
  if (again == nullptr) throw UserError("the finding is gone from the reduced sources");
  lead.finding = *again;
  Side reference(job.build, Role::Reference, folder.path());
  Side candidate(job.build, Role::Candidate, folder.path());

  std::string text = fmt::format("# [{}] {} at {}\n\n{}\n\n## Source\n\n", job.build.target, escaped(again->message),
                                 lead.report.candidateLabel, check::meaningOf(finding.kind));
  for (const Unit& unit : candidate.project().units) {
    if (unit.language == Language::Object || unit.language == Language::Bitcode) continue;
    const char* language = unit.language == Language::Ir    ? "llvm"
                           : unit.language == Language::Cxx ? "cpp"
                           : unit.language == Language::C   ? "c"
                                                            : "asm";
    text += escaped(unit.source.filename().string()) + ":\n\n" + fenced(language, readFile(unit.source));
  }
  text += fmt::format("## Versions and flags\n\n| | |\n|---|---|\n| Compiler | {} |\n",
                      escaped(candidate.driver().compiler().version));
  if (!job.build.referenceCompiler.empty()) {
    text += fmt::format("| Reference compiler | {} |\n", escaped(reference.driver().compiler().version));
  }
  text += fmt::format("| Target | {} |\n| Flags | {} |\n| Found by | Stickler {}, as `{}` |\n\n", job.build.target,
                      escaped(quoteCommand(candidate.project().flags)), version(), check::nameOf(finding.kind));
  text += "## Pass\n\n" + passSection(job, lead);
  text += "## Effects\n\n" + effectsSection(lead.report, lead.finding);
  text += "## Candidate assembly\n\n" + assemblySection(candidate, folder.path());
  text += "## Reference assembly\n\n" + assemblySection(reference, folder.path());
  text.pop_back();
  return text;
}

}  // namespace stickler::toolchain
