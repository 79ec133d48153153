#include "cli/triage.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/report_output.h"
#include "support/terminal.h"
#include "toolchain/project.h"
#include "toolchain/triage/interestingness.h"

namespace stickler::cli {
namespace {

/// Some variants make a compiler loop.
constexpr std::chrono::seconds kVariantStepLimit{120};

}  // namespace

Triage::Triage(CommandLine& line) {
  line.choice("fail-on", least_, {"error", "warning", "note"},
              "the least severe finding to start from (default: warning)");
  options_.declare(line);
  job_ = options_.parse(line);
}

std::optional<toolchain::Lead> Triage::findLead() const {
  std::optional<toolchain::Lead> lead = toolchain::findLead(job_, least_, folder_.path());
  if (lead && options_.recipe) {
    // A program of a campaign may show several faults, and its folder is for one of them.
    const auto own = std::ranges::find_if(lead->report.findings, [&](const check::Finding& finding) {
      return nameOf(finding.kind) == options_.recipe->kind && finding.subject == options_.recipe->subject;
    });
    if (own != lead->report.findings.end()) lead->finding = *own;
  }
  if (!lead)
    printNote("there is no finding to start from", "`stickler check` with the same arguments shows what was compared");
  return lead;
}

std::unique_ptr<OutputFile> Triage::openOutput(const std::string& path) const {
  return openReport(path, toolchain::inputsOf(job_.build), options_.machine);
}

void ReducerOptions::declare(CommandLine& line) {
  line.option("time-limit", "SECONDS", seconds, "stop reducing after this long, with the best so far (default: 600)");
  line.option("jobs,j", "N", jobs, "variants to try at once (default: one for each core)");
  line.internalOption("judge", notes);
  line.internalOption("variant", variant);
}

toolchain::Job ReducerOptions::reduce(const std::string& command, const CommandLine& line, const Triage& triage,
                                      const check::Finding& finding, const std::filesystem::path& folder,
                                      const toolchain::ReduceOptions::Progress& onProgress) const {
  if (jobs == 0) line.reject("--jobs must be at least 1");
  printNote(fmt::format("reducing, for up to {} s: {} [{}]", seconds, finding.message, check::nameOf(finding.kind)));
  const toolchain::ReduceOptions options{
      .judgeCommand = Command{ownExecutable(), command} + line.arguments(),
      .timeLimit = std::chrono::seconds(std::min<uint64_t>(seconds, INT32_MAX)),
      .jobs = static_cast<unsigned>(jobs),
      .onProgress = [&](const std::filesystem::path& source, const std::string& text) {
        printNote(fmt::format("{} is down to {} lines, {} bytes", source.string(), std::ranges::count(text, '\n'),
                              text.size()));
        if (onProgress) onProgress(source, text);
      }};
  const toolchain::Reduction reduction = toolchain::reduce(triage.job(), finding, options, folder);
  if (reduction.ranOutOfTime)
    printNote("the time ran out, so it may shrink further", "raise --time-limit, or reduce the result again");
  return reduction.job;
}

int ReducerOptions::judge(const toolchain::Job& job) const {
  toolchain::Job limited = job;
  limited.build.timeLimit = kVariantStepLimit;
  const std::optional<std::string> objection = toolchain::InterestingnessTest(limited, notes).objectionTo(variant);
  if (objection) printNote(*objection);
  return objection ? 1 : 0;
}

}  // namespace stickler::cli
