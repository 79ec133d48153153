#include "toolchain/blame.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/effect_stream.h"
#include "support/files.h"
#include "support/log.h"
#include "support/text.h"
#include "toolchain/blame/repairs.h"
#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

using check::Blame;
using check::Finding;
using check::FindingKind;

/// Flags that define what the language leaves undefined, or open.
struct Leniency {
  Flags flags;
  const char* reason;
  std::vector<FindingKind> explains;
};

/// Each costs a build and a comparison.
constexpr size_t kMostRepairs = 4;
constexpr uint64_t kLongestRetry = 100'000'000;
/// The sanitized program may run this much longer than the reference.
constexpr uint64_t kSanitizerFactor = 4, kSanitizerPackets = 1'000'000;

bool isOpen(const Finding& finding) {
  return finding.blame == Blame::Unknown && finding.severity == check::Severity::Error;
}

bool isWrongResult(const Finding& finding) {
  return finding.kind == FindingKind::Value || finding.kind == FindingKind::Diverged;
}

/// In either build, from the user's line down to the instruction.
std::vector<image::SourceFrame> framesOf(const Finding& finding) {
  std::vector<image::SourceFrame> frames;
  const auto add = [&](const check::Site& site) {
    frames.push_back(site.source);
    frames.insert(frames.end(), site.beneath.begin(), site.beneath.end());
  };
  if (finding.reference) add(*finding.reference);
  if (finding.candidate) add(*finding.candidate);
  if (finding.firstDifference) add(finding.firstDifference->site);
  for (const check::Remark& remark : finding.remarks) add(remark.site);
  return frames;
}

bool isIn(const Finding& finding, const std::string& function) {
  return std::ranges::count(framesOf(finding), function, &image::SourceFrame::function) != 0;
}

bool mayExplain(const Repair& repair, const Finding& finding) {
  const auto isThere = [&](const image::SourceFrame& frame) {
    return frame.path().filename() == repair.file && frame.line >= repair.firstLine && frame.line <= repair.lastLine;
  };
  return isOpen(finding) && (repair.file.empty() || std::ranges::any_of(framesOf(finding), isThere));
}

bool isOfSourceText(const Job& job) {
  const Project project = loadProject(job.build);
  return std::ranges::any_of(project.units, [](const TranslationUnit& unit) { return isSourceText(unit); });
}

/// GCC traps with `ebreak`, and clang with one of the two encodings of `unimp`.
bool isSanitizerTrap(const ir::Trap& trap) {
  constexpr uint64_t kUnimp = 0xc0001073;
  return trap.cause == ir::TrapCause::Breakpoint ||
         (trap.cause == ir::TrapCause::IllegalInstruction && (trap.value == 0 || trap.value == kUnimp));
}

struct UndefinedBehaviour {
  image::SourceFrame place;
  /// How many effects come before it.
  uint64_t position = 0;
};

/// Where the unoptimised program first does something undefined, by the compiler's own sanitizer.
std::optional<UndefinedBehaviour> findUndefinedBehaviour(const Job& job, const check::Report& report) {
  const TemporaryFolder folder;
  BuildOptions options = job.build;
  // Both compilers know these spellings. Devices lie at any address, and have no alignment or size of their own.
  options.referenceFlags =
      options.referenceFlags + Flags{"-w",
                                     "-fsanitize=signed-integer-overflow,shift-exponent,integer-divide-by-zero,bounds,"
                                     "bool,unreachable,vla-bound,float-cast-overflow",
                                     "-fsanitize-undefined-trap-on-error"};
  const auto program = std::make_shared<const image::Program>(
      image::loadProgram(Side(options, Role::Reference, folder.path()).build().elf));
  run::Options settings = job.compare.run;
  settings.captureOutput = settings.privateFiles = true;
  if (!settings.input) settings.input = std::make_shared<host::SharedInput>("");
  run::Simulator simulator(program, settings);
  uint64_t effects = 0;
  std::map<GuestAddress, uint64_t> faults;
  const check::EffectStream stream(simulator, job.compare.watchedSymbols, [&](const check::Effect& effect) {
    if (effect.isFault()) faults.try_emplace(effect.pc, effects);
    effects += effect.optional ? 0 : 1;
  });
  run::Outcome outcome = simulator.run(kSanitizerPackets + kSanitizerFactor * report.referenceCounters.instructions);
  outcome = simulator.openFault().value_or(outcome);
  if (outcome.kind != run::Outcome::Kind::Trapped || report.coverage.stopped == "unfinished" ||
      !isSanitizerTrap(outcome.trap))
    return std::nullopt;
  const auto& frames = stream.framesAt(outcome.trap.pc);
  // clang names the check in a frame of its own.
  const auto frame = std::ranges::find_if(frames, [](const image::SourceFrame& each) { return each.line != 0; });
  return UndefinedBehaviour{frame != frames.end() ? *frame : frames.back(), faults[outcome.trap.pc]};
}

void blameSource(Finding& finding, std::string reason) {
  finding.blame = Blame::Source;
  finding.blameReason = std::move(reason);
}

/// Undefined behaviour explains a wrong result anywhere after it, and other paths in its own function.
void trySanitizer(const Job& job, check::Report& report) {
  const auto mayFollow = [](const Finding& finding) {
    return isOpen(finding) &&
           (isWrongResult(finding) || finding.kind == FindingKind::Elided || finding.kind == FindingKind::Inserted);
  };
  const auto undefined =
      std::ranges::any_of(report.findings, mayFollow) ? findUndefinedBehaviour(job, report) : std::nullopt;
  if (!undefined) return;
  const image::SourceFrame& place = undefined->place;
  for (Finding& finding : report.findings) {
    const bool follows =
        isWrongResult(finding) ? finding.position >= undefined->position : isIn(finding, place.function);
    if (!mayFollow(finding) || !follows) continue;
    blameSource(finding, fmt::format("the program's behaviour is undefined in {}{}: a sanitizer build traps there",
                                     place.function, place.line != 0 ? " (" + place.position() + ")" : ""));
  }
}

/// Builds the candidate in other ways, and sees which findings go.
class Experiments {
 public:
  Experiments(const Job& job, check::Report& report) : job_(job), report_(report), survey_(job.build, folder_.path()) {}

  void tryRepairs() {
    std::vector<const Repair*> repairs;
    repairs.reserve(survey_.repairs.size());
    for (const Repair& repair : survey_.repairs) repairs.push_back(&repair);
    std::ranges::stable_partition(repairs, [&](const Repair* repair) {
      return std::ranges::any_of(report_.findings, [&](const Finding& each) { return isIn(each, repair->function); });
    });
    size_t tried = 0;
    for (const Repair* repair : repairs) {
      const auto isExplained = [&](const Finding& finding) { return mayExplain(*repair, finding); };
      if (std::ranges::none_of(report_.findings, isExplained) || ++tried > kMostRepairs) continue;
      BuildOptions options = job_.build;
      for (const auto& [source, file] : survey_.apply(*repair)) options.substitutes[source] = file;
      for (Finding* finding : curedBy(compareWith(options, repair->changesReference), isExplained)) {
        blameSource(*finding, repair->reason + ": the finding goes once that is put right");
        if (!repair->help.empty()) finding->help = repair->help;
      }
    }
  }

  /// A wrong asm statement can crash both builds, and then there is no finding to blame it for.
  void explainCrash() {
    size_t tried = 0;
    for (const Repair& repair : survey_.repairs) {
      const bool isWhereItCrashed = report_.reason.find(fmt::format(" in {} (", repair.function)) != std::string::npos;
      if (repair.help.empty() || !isWhereItCrashed || ++tried > kMostRepairs) continue;
      BuildOptions options = job_.build;
      for (const auto& [source, file] : survey_.apply(repair)) options.substitutes[source] = file;
      const std::optional<check::Report> after = compareWith(options, true);
      if (!after || after->coverage.stopped == "unfinished") continue;
      report_.help = fmt::format("{}; {}", repair.reason, repair.help);
      return;
    }
  }

  void tryLeniencies() {
    using enum FindingKind;
    // A miscompilation can go with such a flag by chance, so the source must at least be able to need it.
    if (survey_.mayPunTypes)
      tryFlags(
          {{"-fno-strict-aliasing"}, "the program seems to access an object through another type", {Value, Diverged}});
    tryFlags({{"-fno-delete-null-pointer-checks"},
              "the program seems to use a pointer before it tests it for null",
              {Value, Diverged, Elided, Inserted}});
    if (!survey_.hasFenvAccess) {
      tryFlags({{"-frounding-math", "-ftrapping-math"},
                "the compiler is not told that the program uses the floating-point environment",
                {FpMoved, FpElided, Speculated}});
    }
  }

 private:
  void tryFlags(const Leniency& leniency) {
    const auto isExplained = [&](const Finding& finding) {
      return isOpen(finding) && std::ranges::count(leniency.explains, finding.kind) != 0;
    };
    const auto isGiven = [&](const std::string& flag) { return std::ranges::count(job_.build.flags, flag) != 0; };
    if (std::ranges::none_of(report_.findings, isExplained) || std::ranges::any_of(leniency.flags, isGiven)) return;
    BuildOptions options = job_.build;
    options.flags = options.flags + leniency.flags;
    for (Finding* finding : curedBy(compareWith(options, false), isExplained))
      blameSource(*finding, fmt::format("{}: the finding goes with {}", leniency.reason, join(leniency.flags, " ")));
  }

  std::optional<check::Report> compareWith(const BuildOptions& options, bool changesReference) try {
    Job job = job_;
    job.compare.keepTimeline = false;
    if (const TemporaryFolder folder; changesReference) return comparePair(job, buildPair(options, folder.path()));
    if (!pair_) {
      Side reference(job_.build, Role::Reference, folder_.path());
      pair_ = {.reference = reference.build(), .facts = reference.takeFacts()};
    }
    pair_->candidate = buildCandidate(options, folder_.path());
    return comparePair(job, *pair_);
  } catch (const BuildError& error) {
    log::debug("an experiment does not build: {}", error.what());
    return std::nullopt;
  }

  std::vector<Finding*> curedBy(const std::optional<check::Report>& after,
                                const std::function<bool(const Finding&)>& isExplained) {
    const auto has = [](const check::Report& report, const Finding& finding) {
      return std::ranges::any_of(report.findings, [&](const Finding& each) {
        return each.kind == finding.kind && each.subject == finding.subject && each.severity == finding.severity;
      });
    };
    // If other errors come in its place, only the symptom has changed.
    const auto isNewError = [&](const Finding& finding) {
      return finding.severity == check::Severity::Error && !has(report_, finding);
    };
    if (!after || after->coverage.stopped == "unfinished" || std::ranges::any_of(after->findings, isNewError))
      return {};
    std::vector<Finding*> cured;
    for (Finding& finding : report_.findings) {
      if (isExplained(finding) && !has(*after, finding)) cured.push_back(&finding);
    }
    return cured;
  }

  const Job& job_;
  check::Report& report_;
  const TemporaryFolder folder_;
  const SourceSurvey survey_;
  std::optional<BuildPair> pair_;
};

}  // namespace

void settleBlame(const Job& job, check::Report& report) try {
  if (report.referenceCrashed && job.build.referenceCommand.empty() && job.build.candidateCommand.empty() &&
      report.referenceCounters.instructions <= kLongestRetry && !report.reason.empty() && isOfSourceText(job))
    return Experiments(job, report).explainCrash();
  if (std::ranges::none_of(report.findings, isOpen) || !job.build.referenceCommand.empty() || !isOfSourceText(job))
    return;
  trySanitizer(job, report);
  // Neither flags nor edits reach a build command of the user's, and a candidate that never ends is slow to try again.
  const auto isSlow = [&](const Finding& finding) {
    return finding.subject == "termination" && report.candidateCounters.instructions > kLongestRetry;
  };
  if (!job.build.candidateCommand.empty() || std::ranges::none_of(report.findings, isOpen) ||
      std::ranges::any_of(report.findings, isSlow))
    return;
  Experiments experiments(job, report);
  experiments.tryRepairs();
  experiments.tryLeniencies();
} catch (const UserError& error) {
  log::debug("the blame stays open: {}", error.what());
}

}  // namespace stickler::toolchain
