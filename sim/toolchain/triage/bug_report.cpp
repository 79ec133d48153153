#include "toolchain/triage/bug_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "support/files.h"
#include "support/version.h"
#include "toolchain/blame.h"
#include "toolchain/side.h"
#include "toolchain/triage/reproducer.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr size_t kEffectRows = 60;
/// Of what comes before the appendix.
constexpr size_t kMaximumLines = 99;
constexpr size_t kLongestHeadline = 80;
constexpr size_t kInstructionsAround = 3, kSourceLinesAround = 6;

/// By kind. The others are told by their meaning.
constexpr std::pair<check::FindingKind, std::string_view> kRules[] = {
    {check::FindingKind::Elided,
     "Every volatile access, and every other operation with a side effect, must be carried out as often as the source "
     "says."},
    {check::FindingKind::Inserted, "A compiler may add no access to a volatile object, and no other side effect."},
    {check::FindingKind::Reordered,
     "Volatile accesses and other side effects that the source sequences must keep their order."},
    {check::FindingKind::Resized,
     "A volatile access that the target can make in one instruction must not be split, merged, widened or narrowed."},
    {check::FindingKind::FpMoved,
     "With access to the floating-point environment on, an operation must stay between the changes and tests of it "
     "that surround it."},
    {check::FindingKind::FpElided,
     "With access to the floating-point environment on, an operation must round in the current mode and raise its "
     "flags."},
    {check::FindingKind::Speculated, "An operation that can trap must not run where the source does not run it."},
    {check::FindingKind::Value,
     "A program without undefined behaviour must compute the same values at every optimisation level."},
    {check::FindingKind::Diverged,
     "A program without undefined behaviour must have the same output and end at every optimisation level."},
    {check::FindingKind::Weakened,
     "Atomic operations and fences must give at least the ordering that the source asks for."},
    {check::FindingKind::Abi, "A function must keep to the calling convention of its ABI."},
};

std::string_view ruleOf(check::FindingKind kind) {
  const auto* rule = std::ranges::find(kRules, kind, &std::pair<check::FindingKind, std::string_view>::first);
  return rule != std::end(kRules) ? rule->second : check::meaningOf(kind);
}

size_t countLines(std::string_view text) { return std::ranges::count(text, '\n'); }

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

bool isCompiled(const TranslationUnit& unit) {
  return unit.language != Language::Object && unit.language != Language::Assembly;
}

/// As a reader would type it, in the folder of the sources.
std::string compileCommand(Side& side, TranslationUnit unit) {
  unit.flags = without(unit.flags, {"-iquote"});
  const Driver& driver = side.driver(unit);
  Command command = without(driver.command(unit), {"-Qunused", "-fno-crash", "-Wno-override", "-g"});
  // These only find our C library's headers.
  if (!isSourceText(unit) || readFile(unit.source).find("#include") == std::string::npos)
    command = without(command, {"-nostdlibinc", "-idirafter", "-isystem", "-ftls-model"});
  command.front() = fs::path(driver.compiler().name).filename();
  return quoteCommand(command + Flags{"-S", "-o", "-", unit.source.filename()}) + "\n";
}

std::string compileCommands(Side& side, const std::string& custom) {
  if (!custom.empty()) return custom;
  std::string commands;
  for (const TranslationUnit& unit : side.project().units)
    commands += isCompiled(unit) ? compileCommand(side, unit) : "";
  return commands;
}

std::string assemblySection(Side& side, const fs::path& folder) {
  std::string section;
  for (const TranslationUnit& unit : side.project().units) {
    if (!isCompiled(unit)) continue;
    side.driver(unit).compile(unit, {"-S", "-g0", "-w", "-fno-lto"}, folder / "shown.s");
    section +=
        fenced("sh", compileCommand(side, unit)) + fenced("asm", essentialAssembly(readFile(folder / "shown.s")));
  }
  return section;
}

const char* languageTag(Language language) {
  return language == Language::Ir ? "llvm" : language == Language::Cxx ? "cpp" : language == Language::C ? "c" : "asm";
}

std::string sourcesSection(const Project& project) {
  std::string section;
  for (const TranslationUnit& unit : project.units) {
    if (unit.language == Language::Object || unit.language == Language::Bitcode) continue;
    section +=
        escaped(unit.source.filename().string()) + ":\n\n" + fenced(languageTag(unit.language), readFile(unit.source));
  }
  return section;
}

/// For sources that are too long to show whole.
std::string excerptSection(const check::Finding& finding) {
  const check::Site* site = finding.site();
  if (site == nullptr || !fs::is_regular_file(site->source.path())) return "The source is in the appendix.\n\n";
  const std::string text = readFile(site->source.path());
  std::string excerpt;
  size_t number = 0;
  for (const auto line : std::views::split(text, '\n')) {
    ++number;
    if (number + kSourceLinesAround >= site->source.line && number <= site->source.line + kSourceLinesAround)
      excerpt += fmt::format("{:4}  {}\n", number, std::string_view(line.begin(), line.end()));
  }
  return fmt::format("The whole source is in the appendix. From {}:\n\n{}",
                     escaped(site->source.path().filename().string()), fenced("text", excerpt));
}

/// The instructions around the finding's own site in one build, or else around the nearest effect that has them.
std::string instructionsNear(const check::Finding& finding, Role role, const std::string& label) {
  const std::optional<check::Site>& own = role == Role::Reference ? finding.reference : finding.candidate;
  const check::Site* site = own ? &*own : nullptr;
  for (const check::Row& row : finding.context) {
    const std::optional<check::EffectLine>& effect = role == Role::Reference ? row.reference : row.candidate;
    if (site == nullptr && effect && !effect->site.disassembly.empty()) site = &effect->site;
  }
  if (site == nullptr || site->disassembly.empty()) return {};
  const std::vector<check::CodeLine>& code = site->disassembly;
  const size_t here = std::ranges::find(code, site->pc, &check::CodeLine::pc) - code.begin();
  std::string text = fmt::format("# {}, in {}\n", label, site->source.function);
  for (size_t at = here - std::min(here, kInstructionsAround);
       at < std::min(code.size(), here + kInstructionsAround + 1); ++at)
    text += fmt::format("  {}{}\n", code[at].text,
                        at != here ? ""
                        : own      ? "  # <-- here"
                                   : "  # <-- the nearest effect");
  return text;
}

std::string effectsTable(const check::Report& report, const std::vector<check::Row>& rows) {
  if (rows.empty()) return {};
  std::string table = fmt::format("| | Reference ({}) | Candidate ({}) |\n|---|---|---|\n", report.referenceLabel,
                                  report.candidateLabel);
  const auto cell = [](const std::optional<check::EffectLine>& effect) {
    if (!effect) return std::string("(none)");
    const uint32_t line = effect->site.source.line;
    return escaped(effect->text) + (line == 0 ? "" : fmt::format(" (line {})", line));
  };
  for (const check::Row& row : rows) {
    table +=
        fmt::format("| {} | {} | {} |\n", row.differs ? "**differs**" : "", cell(row.reference), cell(row.candidate));
  }
  return table + "\n";
}

/// What the report says of the pass.
struct GuiltyPass {
  Bisection bisection;
  std::string sentence;
  std::optional<IrReproducer> reproducer;
};

GuiltyPass findCause(const Job& job, const Lead& lead) try {
  Bisector bisector(job, lead.pair);
  const Bisection bisection = bisector.bisect(lead.finding);
  return {bisection, describe(bisection), findIrReproducer(job, lead, bisector, bisection)};
} catch (const UserError& error) {
  return {.sentence = fmt::format("The pass is not known ({}).", error.what())};
}

/// A long message is cut where its explanation begins.
std::string headlineOf(const check::Finding& finding) {
  std::string text = finding.message;
  for (const char* separator : {"; ", ": "}) {
    if (text.size() > kLongestHeadline) text = text.substr(0, text.find(separator));
  }
  return text;
}

std::string opening(const Job& job, const Lead& lead, const GuiltyPass& cause, Side& candidate, Side& reference) {
  const check::Finding& finding = lead.finding;
  const std::string culprit = cause.bisection.pass ? cause.bisection.pass->name + ": " : "";
  std::string text =
      fmt::format("# [{}] {} at {}\n\n{} Here, {}", job.build.target, escaped(culprit + headlineOf(finding)),
                  lead.report.candidateLabel, ruleOf(finding.kind), escaped(finding.message));
  if (const check::Site* site = finding.site(); site != nullptr && site->source.line != 0)
    text += escaped(fmt::format(" ({}, line {})", site->source.path().filename().string(), site->source.line));
  text += ". " + escaped(cause.sentence);
  // A lost effect is the candidate's fault, but of two values either may be the wrong one.
  if (cause.bisection.pass &&
      (finding.kind == check::FindingKind::Value || finding.kind == check::FindingKind::Diverged))
    text += " It may only expose a fault of a later pass, or remove code that the reference gets wrong.";
  text += "\n\n";
  if (job.build.candidateCommand.empty())
    text += fmt::format("Seen with {}.", escaped(candidate.driver().compiler().version));
  if (!job.build.referenceCompiler.empty())
    text += fmt::format(" The reference is from {}.", escaped(reference.driver().compiler().version));
  return text + (text.ends_with('\n') ? "" : "\n\n");
}

}  // namespace

void requireReportable(const Job& job, const Lead& lead) {
  check::Report report = lead.report;
  report.findings = {lead.finding};
  settleBlame(job, report);
  const check::Finding& finding = report.findings.front();
  if (finding.blame != check::Blame::Source) return;
  const check::Site* site = finding.site();
  throw UserError(fmt::format("this is the source's fault, so there is no compiler bug to report: {}{} [{}]",
                              site != nullptr && site->source.line != 0 ? site->source.position() + ": " : "",
                              finding.message, nameOf(finding.kind)),
                  finding.blameReason);
}

std::string writeBugReport(Job job, const check::Finding& finding) {
  const TemporaryFolder folder;
  job.compare.keepTimeline = true;
  Lead lead{.pair = buildPair(job.build, folder.path())};
  lead.report = comparePair(job, lead.pair);
  const check::Finding* again = findAgain(lead.report, finding);
  if (again == nullptr) throw UserError("the finding is gone from the reduced sources");
  lead.finding = *again;
  // A reducer may have made the source wrong.
  if (!job.build.substitutes.empty()) requireReportable(job, lead);
  Side reference(job.build, Role::Reference, folder.path());
  Side candidate(job.build, Role::Candidate, folder.path());
  const GuiltyPass cause = findCause(job, lead);

  const std::string head = opening(job, lead, cause, candidate, reference);
  const std::string code = instructionsNear(lead.finding, Role::Reference, lead.report.referenceLabel) +
                           instructionsNear(lead.finding, Role::Candidate, lead.report.candidateLabel);
  const std::string evidence = fenced("sh", compileCommands(candidate, job.build.candidateCommand)) +
                               (code.empty() ? "" : fenced("asm", code)) +
                               effectsTable(lead.report, lead.finding.context);
  const std::string sources = sourcesSection(candidate.project());
  const std::string irCommand =
      cause.reproducer ? "It also shows in the IR alone:\n\n" + fenced("sh", quoteCommand(cause.reproducer->command))
                       : "";
  const std::string ir = cause.reproducer ? fenced("llvm", cause.reproducer->ir) : "";

  std::string appendix;
  std::string text = head + sources + evidence + irCommand;
  if (countLines(text) + 2 > kMaximumLines) {
    text = head + excerptSection(lead.finding) + evidence + irCommand;
    appendix += "## Source\n\n" + sources;
  }
  if (countLines(text + ir) <= kMaximumLines) {
    text += ir;
  } else if (!ir.empty()) {
    text += fmt::format("{} is in the appendix.\n\n", IrReproducer::kFile);
    appendix += fmt::format("## {}\n\n{}", IrReproducer::kFile, ir);
  }
  if (const IrChange& change = cause.bisection.ir; !change.before.empty()) {
    appendix += "## IR before the pass\n\n" + fenced("llvm", change.before) + "## IR after the pass\n\n" +
                fenced("llvm", change.after);
  }
  if (lead.report.timeline.size() > lead.finding.context.size() && lead.report.timeline.size() <= kEffectRows)
    appendix += "## Effects\n\n" + effectsTable(lead.report, lead.report.timeline);
  if (job.build.candidateCommand.empty())
    appendix += "## Candidate assembly\n\n" + assemblySection(candidate, folder.path());
  if (job.build.referenceCommand.empty())
    appendix += "## Reference assembly\n\n" + assemblySection(reference, folder.path());
  appendix += fmt::format("Found by Stickler {}, as `{}`.\n\n", version(), nameOf(finding.kind));
  text += folded("Appendix", appendix);
  text.pop_back();
  return text;
}

}  // namespace stickler::toolchain
