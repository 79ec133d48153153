#include "check/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/pass/coverage.h"
#include "check/pass/strict_probe.h"
#include "check/rules/second_look.h"
#include "isa/code_reader.h"
#include "support/error.h"
#include "support/log.h"

namespace stickler::check {
namespace {

constexpr size_t kCodeBefore = 6, kCodeAfter = 5;
/// Instructions vary in length, so the code is decoded from its function's start, but not from further than this.
constexpr uint64_t kFurthestStart = 1U << 16;
constexpr uint64_t kPreviewEffects = 2000;

/// The less of these, the better a pass has matched the builds: the later its first error, and the fewer.
std::pair<uint64_t, size_t> mismatchOf(const Pass& pass) {
  uint64_t first = UINT64_MAX;
  for (const Finding& finding : pass.report.findings) {
    if (finding.severity == Severity::Error) first = std::min(first, finding.position);
  }
  return {UINT64_MAX - first, pass.report.count(Severity::Error)};
}

/// Runs again with more of the candidate's accesses in view, in case it has one that its labels and debug info hide.
Pass widenView(Comparison& comparison) {
  Pass pass = comparison.run();
  for (View view = comparison.view; pass.lostUnnamed && view != View::Everything;) {
    log::debug("an access to a local or to the heap is missing; looking at more of the candidate's accesses");
    view = static_cast<View>(raw(view) + 1);
    const View before = std::exchange(comparison.view, view);
    // A wide view is slow, so a long run is made only if it gets past the first loss.
    if (pass.report.effectsCompared > *pass.lostUnnamed + 4 * kPreviewEffects) {
      const Pass preview = comparison.run({.effects = *pass.lostUnnamed + kPreviewEffects});
      if (preview.lostUnnamed && preview.lostUnnamed <= pass.lostUnnamed) {
        comparison.view = before;
        continue;
      }
    }
    Pass wide = comparison.run();
    if (wide.lostUnnamed ? mismatchOf(wide) < mismatchOf(pass) : mismatchOf(wide) <= mismatchOf(pass)) {
      pass = std::move(wide);
    } else {
      comparison.view = before;
    }
  }
  return pass;
}

/// Two different values pass only with evidence of where their bits came from, so that is traced when any differ.
Pass firstPass(Comparison& comparison) {
  Pass pass = widenView(comparison);
  const auto isError = [](const Finding& finding) {
    return finding.severity == Severity::Error && finding.subject != "termination" &&
           finding.kind != FindingKind::Speculated && !needsNoReference(finding.kind);
  };
  const auto first = std::ranges::find_if(pass.report.findings, isError);
  if (first == pass.report.findings.end()) return pass;
  log::debug("after effect {}, {}; tracing where the values come from", first->position, first->message);
  comparison.tracing = pass.tracing;
  return comparison.run();
}

/// If the candidate has only dropped the call of the --until function, it goes on just as the reference would.
void settleArrival(Comparison& comparison, Pass& pass) {
  // Any further, and it would meet faults and races that the user has not asked about.
  constexpr uint64_t kFurther = 2;
  if (!pass.missesSymbol || pass.report.count(Severity::Error) != 0) return;
  const Pass beyond = comparison.run({.effects = pass.report.effectsCompared + kFurther});
  comparison.mustArrive = std::ranges::any_of(beyond.report.findings, [](const Finding& finding) {
    return finding.severity == Severity::Error && (finding.kind != FindingKind::Diverged || finding.candidate);
  });
  if (comparison.mustArrive) pass = comparison.run();
}

void addDisassembly(const Build& build, const run::Options& options, const std::vector<Site*>& sites) {
  if (sites.empty()) return;
  const isa::CodeReader reader(*build.program, options.model);
  machine::Hart& hart = reader.hart();
  std::map<GuestAddress, GuestAddress> successors;
  const auto next = [&](GuestAddress pc) {
    const auto [known, isNew] = successors.try_emplace(pc);
    if (isNew) known->second = pc + std::max(hart.lift(pc).size, 2U);
    return known->second;
  };
  for (Site* site : sites) {
    const image::Symbol* function = build.program->symbolAt(site->pc);
    const bool isNear = function != nullptr && site->pc - function->range.base < kFurthestStart;
    std::deque<GuestAddress> pcs;
    for (GuestAddress pc = isNear ? function->range.base : site->pc; pc < site->pc; pc = next(pc)) {
      pcs.push_back(pc);
      if (pcs.size() > kCodeBefore) pcs.pop_front();
    }
    GuestAddress pc = site->pc;
    for (size_t line = 0; line <= kCodeAfter && (line == 0 || function == nullptr || function->range.contains(pc));
         ++line, pc = next(pc)) {
      pcs.push_back(pc);
    }
    for (const GuestAddress at : pcs) site->disassembly.push_back({at, hart.disassemble(at)});
  }
}

/// The finding's own site in that build, or else that of its effect which is nearest to the difference.
Site* shownSite(Finding& finding, std::optional<Site> Finding::* own, std::optional<EffectLine> Row::* line) {
  if (finding.*own) return &*(finding.*own);
  Site* nearest = nullptr;
  bool passed = false;
  for (Row& row : finding.context) {
    passed |= row.differs;
    if (row.*line && (!passed || nearest == nullptr)) nearest = &(row.*line)->site;
  }
  return nearest;
}

void finish(const Comparison& comparison, Report& report) {
  const Options& options = comparison.options;
  const auto label = [](const std::string& given, const Build& build) {
    return given.empty() ? build.program->path.filename().string() : given;
  };
  report.referenceLabel =
      comparison.reference != nullptr ? label(options.referenceLabel, *comparison.reference) : options.referenceLabel;
  report.candidateLabel = label(options.candidateLabel, comparison.candidate);
  const Build& described = comparison.reference != nullptr ? *comparison.reference : comparison.candidate;
  report.program = described.debug.framesAt(described.entryOf("main").value_or(described.program->entry)).back();
  if (report.program.file.empty()) report.program = {.file = comparison.candidate.program->path};

  std::ranges::stable_sort(report.findings, {},
                           [](const Finding& finding) { return std::pair(finding.severity, finding.position); });
  for (Finding& finding : report.findings) {
    if (finding.blameReason.empty())
      finding.blameReason = "nothing shows whether the source or the compiler is at fault";
  }

  std::array<std::vector<Site*>, 2> sites;
  for (Finding& finding : report.findings) {
    if (Site* site = shownSite(finding, &Finding::reference, &Row::reference)) sites[0].push_back(site);
    if (Site* site = shownSite(finding, &Finding::candidate, &Row::candidate)) sites[1].push_back(site);
  }
  if (comparison.reference != nullptr) addDisassembly(*comparison.reference, options.run, sites[0]);
  addDisassembly(comparison.candidate, options.run, sites[1]);

  const bool hasError = report.count(Severity::Error) != 0;
  if (hasError && !report.reason.empty()) {
    const auto isFinal = [](const Finding& finding) {
      return finding.kind == FindingKind::UnitDisabled || finding.kind == FindingKind::IllegalPacket;
    };
    report.unfinished = std::ranges::none_of(report.findings, isFinal);
    if (report.unfinished) report.unchecked.push_back("the rest of the run, because " + report.reason);
    report.reason = report.help = "";
  }
  report.verdict = !report.reason.empty()                             ? Verdict::Inconclusive
                   : hasError || report.count(Severity::Warning) != 0 ? Verdict::Findings
                                                                      : Verdict::Clean;
}

}  // namespace

Report compare(std::shared_ptr<const image::Program> reference, std::shared_ptr<const image::Program> candidate,
               const Options& options) {
  if (reference->architecture != candidate->architecture) {
    throw UserError(
        fmt::format("{} and {} are for different architectures", reference->path.string(), candidate->path.string()));
  }
  const Build referenceBuild(std::move(reference)), candidateBuild(std::move(candidate));
  Comparison comparison{.reference = &referenceBuild, .candidate = candidateBuild, .options = options};
  Pass pass = firstPass(comparison);
  settleArrival(comparison, pass);
  const std::array counters{pass.report.referenceCounters, pass.report.candidateCounters};

  const std::vector<std::unique_ptr<Probe>> unfusers = discountContraction(comparison, pass);
  judgeFloatingPoint(comparison, pass);
  explainTraps(comparison, pass);
  discountPreemption(comparison, pass);
  findUnguarded(comparison, pass);
  findLostWaits(comparison, pass);
  findStaleVariables(comparison, pass);
  locateOutput(comparison, pass);
  findStaleBuffers(comparison, pass);
  findUnreadReplies(comparison, pass);
  findEscaped(comparison, pass);
  findOverFenced(comparison, pass);
  findCollapsed(comparison, pass);
  findUnwipedLocals(comparison, pass);
  findUnwipedBlocks(comparison, pass);
  findMisplaced(comparison, pass);
  findUnorderedAccesses(comparison, pass);
  findFirstDifference(comparison, pass);
  blameBrokenPromises(comparison, pass);
  findUnfencedCode(comparison, pass);
  pass.report.referenceCounters = counters[0];
  pass.report.candidateCounters = counters[1];
  describeCoverage(comparison, pass);
  finish(comparison, pass.report);
  return std::move(pass.report);
}

Report compare(const SourceFactory& reference, std::shared_ptr<const image::Program> candidate,
               const Options& options) {
  const Build candidateBuild(std::move(candidate), options.referenceHasLabels);
  Comparison comparison{.savedReference = &reference, .candidate = candidateBuild, .options = options};
  Pass pass = firstPass(comparison);
  Report& report = pass.report;
  report.unchecked.emplace_back(
      "FP rounding and flags, fences, timed regions and DMA buffers: they need the reference's program, and not its "
      "trace");
  describeCoverage(comparison, pass);
  finish(comparison, report);
  return std::move(report);
}

}  // namespace stickler::check
