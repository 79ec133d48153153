#include "toolchain/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/files.h"
#include "support/text.h"
#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

using check::Severity;

std::string labelOf(const std::string& compiler, const Flags& flags, const char* defaultLevel) {
  return fmt::format("{}{}-O{}", compiler, compiler.empty() ? "" : " ", lastValue(flags, "-O").value_or(defaultLevel));
}

check::Report compareBuilds(const Job& job, const BuildPair& pair) {
  const auto load = [](const BuildResult& build) {
    return std::make_shared<const image::Program>(image::loadProgram(build.elf));
  };
  const BuildOptions& build = job.build;
  check::Options options = job.compare;
  options.facts = pair.facts;
  options.referenceLabel = build.referenceCommand.empty() ? labelOf(build.referenceCompiler, build.referenceFlags,
                                                                    pair.reference.isFallback ? "g" : "0")
                                                          : "--ref-build";
  options.candidateLabel = build.candidateCommand.empty() ? labelOf("", build.flags, "2") : "--build";
  check::Report report = check::compare(load(pair.reference), load(pair.candidate), options);
  report.unchecked = report.unchecked + pair.reference.caveats + pair.candidate.caveats;
  return report;
}

bool diverges(const check::Report& report) {
  return !report.findings.empty() && report.findings.front().kind == check::FindingKind::Diverged;
}

/// Compares against a reference that is built with the candidate's macros, such as __OPTIMIZE__. Gives nothing if the
/// source then needs optimisation to link or to run.
std::optional<check::Report> compareSameText(Job job, const BuildPair& pair) {
  job.build.referenceFlags = job.build.referenceFlags + pair.reference.candidateMacros;
  const TemporaryFolder folder;
  Side reference(job.build, Role::Reference, folder.path());
  BuildPair alike{.candidate = pair.candidate};
  try {
    alike.reference = reference.build();
  } catch (const BuildError&) {
    return std::nullopt;
  }
  alike.facts = reference.takeFacts();
  check::Report report = compareBuilds(job, alike);
  const std::string macros = join(pair.reference.candidateMacros, " ");
  report.referenceLabel += ' ' + macros;
  report.unchecked.push_back(
      fmt::format("the code for unoptimised builds: it acts otherwise, so the reference has {}", macros));
  return report.verdict == check::Verdict::Inconclusive ? std::nullopt : std::optional(std::move(report));
}

/// Compares against a -Og reference, if the run was inconclusive because -O0 needs more memory than the chip has.
std::optional<check::Report> compareWithOg(const Job& job, BuildPair pair, const check::Report& report) try {
  const bool overflows =
      std::ranges::count(report.findings, check::FindingKind::StackOverflow, &check::Finding::kind) != 0;
  if (report.verdict != check::Verdict::Inconclusive || !(overflows || pair.reference.isOversized) ||
      pair.reference.isFallback || !hasDefaultReference(job.build))
    return std::nullopt;
  const TemporaryFolder folder;
  fallBackToOg(job.build, folder.path(), overflows ? "overflows its stack" : "does not fit", pair);
  check::Report smaller = compareBuilds(job, pair);
  return smaller.verdict == check::Verdict::Inconclusive ? std::nullopt : std::optional(std::move(smaller));
} catch (const BuildError&) {
  return std::nullopt;
}

}  // namespace

check::Report comparePair(const Job& job, const BuildPair& pair) {
  check::Report report = compareBuilds(job, pair);
  if (std::optional<check::Report> smaller = compareWithOg(job, pair, report)) return std::move(*smaller);
  const Flags& macros = pair.reference.candidateMacros;
  if (report.count(Severity::Error) == 0 || macros.empty()) return report;
  if (std::optional<check::Report> alike = compareSameText(job, pair); alike && (diverges(report) || !diverges(*alike)))
    return std::move(*alike);

  for (check::Finding& finding : report.findings) finding.severity = std::max(finding.severity, Severity::Warning);
  report.verdict = check::Verdict::Inconclusive;
  report.reason = fmt::format("the builds are different programs: the source tests {}, and needs optimisation to work",
                              macros.front().substr(2));
  report.help = "try --ref-flags -Og";
  return report;
}

}  // namespace stickler::toolchain
