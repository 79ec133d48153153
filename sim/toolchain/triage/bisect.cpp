#include "toolchain/triage/bisect.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "support/files.h"
#include "support/log.h"
#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

constexpr size_t kProbeAttempts = 12;

Flags limitFlags(long count) { return {"-mllvm", fmt::format("-opt-bisect-limit={}", count)}; }

class Bisector {
 public:
  Bisector(const Job& job, const Lead& lead) : job_(job), lead_(lead) {
    Side side(job_.build, Role::Candidate, folder_.path());
    isClang_ = side.driver().isClang();
    steps_ = side.project().units.size() + 1;
    if (isClang_) {
      listLlvmPasses();
    } else {
      listGccPasses(side);
    }
  }

  Bisection run() {
    Bisection result{.count = passes_.size()};
    if (passes_.empty() || shows(prefixFlags(0)).value_or(false)) return result;
    size_t absent = 0;
    size_t present = passes_.size();
    while (present - absent > 1) {
      const auto [probe, shown] = probeBetween(absent, present);
      log::debug("with {} of {} passes the finding is {}", probe, passes_.size(), shown ? "there" : "gone");
      (shown ? present : absent) = probe;
    }

    const StepPass& guilty = passes_[present - 1];
    result.pass = guilty.pass.name;
    result.number = present;
    result.stopFlags = prefixFlags(present - 1)[guilty.step];
    const std::string function = guilty.pass.function.empty() ? guessFunction(present) : guilty.pass.function;
    result.function = image::demangle(function);
    if (isClang_) result.ir = printChange(present);
    return result;
  }

 private:
  struct StepPass {
    Pass pass;
    size_t step = 0;
  };

  std::vector<std::string> build(std::vector<Flags> stepFlags) {
    job_.build.stepFlags = std::move(stepFlags);
    Side side(job_.build, Role::Candidate, folder_.path());
    candidate_ = side.build();
    return side.printed();
  }

  void listLlvmPasses() {
    std::vector<Flags> flags(steps_, limitFlags(-1) + Flags{"-Xclang", "-fdebug-pass-manager"});
    flags.back() = limitFlags(-1) + Flags{"-Wl,--lto-debug-pass-manager"};
    const std::vector<std::string> printed = build(flags);
    for (size_t step = 0; step < steps_; ++step) {
      for (Pass& pass : parseLlvmPasses(printed[step])) passes_.push_back({std::move(pass), step});
    }
  }

  void listGccPasses(Side& side) {
    const std::vector<Unit>& units = side.project().units;
    const auto unit = std::ranges::find_if(units, isSourceText);
    if (unit == units.end()) return;
    const auto dump = [&](const Flags& level) {
      return side.compile(*unit, level + Flags{"-S", "-w", "-fno-lto", "-fdump-passes"}, folder_.path() / "passes.s");
    };
    for (Pass& pass : parseGccPasses(dump({}), dump({"-O0"}))) passes_.push_back({std::move(pass)});
  }

  /// Each step's flags for running only so many of the passes.
  std::vector<Flags> prefixFlags(size_t count) const {
    std::vector<Flags> flags(steps_);
    for (size_t step = 0; step < steps_; ++step) {
      if (isClang_)
        flags[step] = limitFlags(std::ranges::count(std::span(passes_).first(count), step, &StepPass::step));
      for (size_t index = count; !isClang_ && index < passes_.size(); ++index) {
        flags[step].push_back("-fdisable-" + passes_[index].pass.name);
      }
    }
    return flags;
  }

  /// Nothing if it cannot be told.
  std::optional<bool> shows(std::vector<Flags> stepFlags) {
    try {
      build(std::move(stepFlags));
    } catch (const BuildError& error) {
      log::debug("{}", error.what());
      return std::nullopt;
    }
    const check::Report report = comparePair(job_, {lead_.pair.reference, candidate_, lead_.pair.facts});
    if (findAgain(report, lead_.finding) != nullptr) return true;
    return report.verdict == check::Verdict::Inconclusive ? std::nullopt : std::optional(false);
  }

  /// A compiler may not survive some of its passes being off, so this tries outwards from the middle.
  std::pair<size_t, bool> probeBetween(size_t low, size_t high) {
    const size_t middle = (low + high) / 2;
    for (size_t attempt = 0; attempt < kProbeAttempts; ++attempt) {
      const size_t probe = attempt % 2 == 0 ? middle - attempt / 2 : middle + (attempt + 1) / 2;
      if (probe <= low || probe >= high) continue;
      if (const auto shown = shows(prefixFlags(probe))) return {probe, *shown};
    }
    throw UserError(fmt::format("cannot bisect: with the passes from {} on switched off, the program cannot be built "
                                "and checked",
                                passes_[middle].pass.name),
                    "-v shows why");
  }

  /// Of the functions around the finding, the one where GCC must run the pass; otherwise just the first.
  std::string guessFunction(size_t count) {
    std::vector<std::string> functions;
    for (const auto& site : {lead_.finding.reference, lead_.finding.candidate}) {
      if (!site) continue;
      functions.push_back(site->source.function);
      for (const image::SourceFrame& frame : site->beneath) functions.push_back(frame.function);
    }
    functions.emplace_back("main");
    const std::string& pass = passes_[count - 1].pass.name;
    for (const std::string& function : functions) {
      if (isClang_ || pass.starts_with("ipa-") || function.empty()) break;
      std::vector<Flags> flags = prefixFlags(count);
      for (Flags& step : flags) step.push_back(fmt::format("-fdisable-{}={}", pass, function));
      if (!shows(flags).value_or(true)) return function;
    }
    return functions.size() > 1 ? functions.front() : "";
  }

  IrChange printChange(size_t count) {
    const StepPass& guilty = passes_[count - 1];
    std::vector<Flags> flags = prefixFlags(count);
    Flags& printing = flags[guilty.step];
    printing = printing + Flags{"-mllvm", "-print-before-all", "-mllvm", "-print-after-all"};
    if (!guilty.pass.function.empty())
      printing = printing + Flags{"-mllvm", "-filter-print-funcs=" + guilty.pass.function};
    return parseIrChange(build(flags)[guilty.step],
                         std::ranges::count(std::span(passes_).first(count), guilty.step, &StepPass::step));
  }

  Job job_;
  const Lead& lead_;
  TemporaryFolder folder_;
  bool isClang_ = false;
  size_t steps_ = 0;
  std::vector<StepPass> passes_;
  Build candidate_;
};

}  // namespace

Bisection bisect(const Job& job, const Lead& lead) {
  if (!job.build.candidateCommand.empty()) {
    throw UserError("cannot bisect a candidate that --build makes", "give the source or IR, and the flags after --");
  }
  return Bisector(job, lead).run();
}

std::string describe(const Bisection& bisection) {
  if (!bisection.pass) {
    return fmt::format(
        "No optional pass is to blame: the finding is there with all {} of them off. It comes from the front end, from "
        "instruction selection or from another required pass.",
        bisection.count);
  }
  return fmt::format("{}{} brings the finding in (optional pass {} of {}).", *bisection.pass,
                     bisection.function.empty() ? "" : " on " + bisection.function, bisection.number, bisection.count);
}

}  // namespace stickler::toolchain
