#include "toolchain/triage/bisect.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "support/log.h"
#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

constexpr size_t kProbeAttempts = 12;

std::string limitOption(long count) { return fmt::format("-opt-bisect-limit={}", count); }

/// As `opt`, `opt-22` or `riscv64-unknown-elf-gcc-12`.
bool isTool(const std::string& program, std::string_view tool) {
  const std::string name = fmt::format("-{}-", std::filesystem::path(program).filename().string());
  return name.find(fmt::format("-{}-", tool)) != std::string::npos;
}

}  // namespace

Bisector::Bisector(Job job, const BuildPair& pair)
    : job_(std::move(job)), pair_(pair), command_(splitCommand(job_.build.candidateCommand)) {
  findSteps();
  listPasses();
}

void Bisector::findSteps() {
  using enum Step::Tool;
  if (command_.empty()) {
    Side side(job_.build, Role::Candidate, folder_.path());
    for (const TranslationUnit& unit : side.project().units)
      steps_.push_back({side.driver(unit).isClang() ? Clang : Gcc});
    steps_.push_back({side.driver().isClang() ? ClangLink : Gcc});
    return;
  }
  constexpr std::pair<std::string_view, Step::Tool> kTools[] = {{"opt", Opt},       {"llc", Llc}, {"clang", Clang},
                                                                {"clang++", Clang}, {"gcc", Gcc}, {"g++", Gcc}};
  for (size_t start = 0, end = 0; start < command_.size(); start = ++end) {
    while (end < command_.size() && command_[end] != "|" && command_[end] != "&&") ++end;
    const auto* known =
        std::ranges::find_if(kTools, [&](const auto& row) { return isTool(command_[start], row.first); });
    if (known != std::end(kTools)) steps_.push_back({known->second, end});
  }
  if (steps_.empty()) {
    throw UserError("cannot bisect: no step of the build command is opt, llc, clang or GCC",
                    "name the compiler in the command itself, or give the sources, and the flags after --");
  }
}

Flags Bisector::llvmOptions(size_t step, const Flags& options) const {
  if (steps_[step].tool == Step::Tool::Opt || steps_[step].tool == Step::Tool::Llc) return options;
  Flags flags;
  for (const std::string& option : options) flags = flags + Flags{"-mllvm", option};
  return flags;
}

void Bisector::listPasses() {
  const auto printedWith = [&](size_t step, const Flags& flags) {
    std::vector<Flags> stepFlags(steps_.size());
    stepFlags[step] = flags;
    return build(stepFlags)[step];
  };
  const auto gccPasses = [&](size_t step, const Flags& level) {
    const Flags flags = level + Flags{"-w", "-fno-lto", "-fdump-passes"};
    if (!command_.empty()) return printedWith(step, flags);
    Side side(job_.build, Role::Candidate, folder_.path());
    const std::vector<TranslationUnit>& units = side.project().units;
    const bool compiles = step < units.size() && isSourceText(units[step]);
    return compiles ? side.compile(units[step], flags + Flags{"-S"}, folder_.path() / "passes.s") : "";
  };
  // By tool: what makes its pass manager name each pass's class.
  const Flags kNaming[] = {
      {"-Xclang", "-fdebug-pass-manager"}, {"-Wl,--lto-debug-pass-manager"}, {}, {"-debug-pass-manager"}, {}};
  bool hasGccPasses = false;
  for (size_t step = 0; step < steps_.size(); ++step) {
    const Step::Tool tool = steps_[step].tool;
    std::vector<CompilerPass> passes;
    if (tool != Step::Tool::Gcc) {
      passes = parseLlvmPasses(printedWith(step, llvmOptions(step, {limitOption(-1)}) + kNaming[raw(tool)]));
    } else if (!hasGccPasses) {
      // GCC switches a pass off by name, so one list serves all of its steps.
      passes = parseGccPasses(gccPasses(step, {}), gccPasses(step, {"-O0"}));
      hasGccPasses = !passes.empty();
    }
    for (CompilerPass& pass : passes) passes_.push_back({std::move(pass), step});
  }
}

size_t Bisector::countInStep(size_t step, size_t count) const {
  return std::ranges::count(std::span(passes_).first(count), step, &StepPass::step);
}

/// Each step's flags for running only so many of the passes.
std::vector<Flags> Bisector::prefixFlags(size_t count) const {
  Flags disabled;
  for (const StepPass& later : std::span(passes_).subspan(count)) {
    if (steps_[later.step].tool == Step::Tool::Gcc) disabled.push_back("-fdisable-" + later.pass.name);
  }
  std::vector<Flags> flags(steps_.size(), disabled);
  for (size_t step = 0; step < steps_.size(); ++step) {
    if (steps_[step].tool != Step::Tool::Gcc)
      flags[step] = llvmOptions(step, {limitOption(static_cast<long>(countInStep(step, count)))});
  }
  return flags;
}

std::vector<std::string> Bisector::build(const std::vector<Flags>& stepFlags) {
  BuildOptions options = job_.build;
  if (command_.empty()) {
    options.stepFlags = stepFlags;
  } else {
    Command command = command_;
    for (size_t step = steps_.size(); step-- > 0;) {
      command.insert(command.begin() + static_cast<ptrdiff_t>(steps_[step].end), stepFlags[step].begin(),
                     stepFlags[step].end());
    }
    options.candidateCommand = quoteCommand(command);
  }
  Side side(options, Role::Candidate, folder_.path());
  candidate_ = side.build();
  // The steps of a command print as one.
  return command_.empty() ? side.printed() : std::vector(steps_.size(), side.printed().front());
}

/// LLVM often crashes with half of its passes off, and to name the frames of its stack takes longer than to compile.
std::vector<Flags> Bisector::withoutBacktraces(std::vector<Flags> stepFlags) const {
  for (size_t step = 0; step < steps_.size(); ++step) {
    if (steps_[step].tool != Step::Tool::Gcc)
      stepFlags[step] = stepFlags[step] + llvmOptions(step, {"-disable-symbolication"});
  }
  return stepFlags;
}

/// Nothing if it cannot be told.
std::optional<bool> Bisector::shows(const std::vector<Flags>& stepFlags, const check::Finding& finding) {
  const auto [known, isNew] = reports_.try_emplace(stepFlags);
  std::optional<check::Report>& report = known->second;
  try {
    if (isNew) {
      build(withoutBacktraces(stepFlags));
      BuildPair pair = pair_;
      pair.candidate = candidate_;
      report = comparePair(job_, pair);
    }
  } catch (const BuildError& error) {
    log::debug("{}", error.what());
  }
  if (report && findAgain(*report, finding) != nullptr) return true;
  return !report || report->verdict == check::Verdict::Inconclusive ? std::nullopt : std::optional(false);
}

/// A compiler may not survive some of its passes being off, so this tries outwards from the middle.
std::pair<size_t, bool> Bisector::probeBetween(size_t low, size_t high, const check::Finding& finding) {
  const size_t middle = (low + high) / 2;
  for (size_t attempt = 0; attempt < kProbeAttempts; ++attempt) {
    const size_t probe = attempt % 2 == 0 ? middle - attempt / 2 : middle + (attempt + 1) / 2;
    if (probe <= low || probe >= high) continue;
    if (const auto shown = shows(prefixFlags(probe), finding)) return {probe, *shown};
  }
  throw UserError(
      fmt::format("cannot bisect: with the passes from {} on switched off, the program cannot be built and checked",
                  passes_[middle].pass.name),
      "-v shows why");
}

Bisection Bisector::locate(const check::Finding& finding) {
  Bisection result{.count = passes_.size()};
  if (passes_.empty() || shows(prefixFlags(0), finding).value_or(false)) return result;
  size_t absent = 0;
  size_t present = passes_.size();
  while (present - absent > 1) {
    const auto [probe, shown] = probeBetween(absent, present, finding);
    log::debug("with {} of {} passes the finding is {}", probe, passes_.size(), shown ? "there" : "gone");
    (shown ? present : absent) = probe;
  }
  result.pass = passes_[present - 1].pass;
  result.number = present;
  return result;
}

Bisection Bisector::bisect(const check::Finding& finding) {
  Bisection result = locate(finding);
  if (!result.pass) return result;
  const size_t step = passes_[result.number - 1].step;
  const std::string& function = result.pass->function;
  result.stopFlags = prefixFlags(result.number - 1)[step];
  result.function = image::demangle(function.empty() ? guessFunction(result.number, finding) : function);
  if (steps_[step].tool != Step::Tool::Gcc)
    result.ir =
        withoutDebugInformation(parseIrChange(printAround(result.number, {}), countInStep(step, result.number)));
  return result;
}

std::string Bisector::moduleBefore(const Bisection& bisection) {
  return parseIrChange(printAround(bisection.number, {"-print-module-scope"}),
                       countInStep(passes_[bisection.number - 1].step, bisection.number))
      .before;
}

/// Of the functions around the finding, the one where GCC must run the pass; otherwise just the first.
std::string Bisector::guessFunction(size_t count, const check::Finding& finding) {
  std::vector<std::string> functions;
  for (const auto& site : {finding.reference, finding.candidate}) {
    if (!site) continue;
    functions.push_back(site->source.function);
    for (const image::SourceFrame& frame : site->beneath) functions.push_back(frame.function);
  }
  functions.emplace_back("main");
  const auto& [pass, guiltyStep] = passes_[count - 1];
  for (const std::string& function : functions) {
    if (steps_[guiltyStep].tool != Step::Tool::Gcc || pass.name.starts_with("ipa-") || function.empty()) break;
    std::vector<Flags> flags = prefixFlags(count);
    for (size_t step = 0; step < steps_.size(); ++step) {
      if (steps_[step].tool == Step::Tool::Gcc)
        flags[step].push_back(fmt::format("-fdisable-{}={}", pass.name, function));
    }
    if (!shows(flags, finding).value_or(true)) return function;
  }
  return functions.size() > 1 ? functions.front() : "";
}

/// What the step prints with the IR dumped around each pass.
std::string Bisector::printAround(size_t count, const Flags& options) {
  const auto& [pass, step] = passes_[count - 1];
  std::vector<Flags> flags = prefixFlags(count);
  // In a command, the steps before it would print passes of the same numbers.
  for (size_t earlier = 0; earlier < step; ++earlier) flags[earlier].clear();
  Flags printing = options + Flags{"-print-before-all", "-print-after-all"};
  if (!pass.function.empty()) printing.push_back("-filter-print-funcs=" + pass.function);
  flags[step] = flags[step] + llvmOptions(step, printing);
  return build(flags)[step];
}

std::string describe(const Bisection& bisection) {
  if (!bisection.pass) {
    return fmt::format(
        "No optional pass is to blame: the finding is there with all {} of them off. It comes from the front end, from "
        "instruction selection or from another required pass.",
        bisection.count);
  }
  return fmt::format("{}{} brings the finding in (optional pass {} of {}).", bisection.pass->name,
                     bisection.function.empty() ? "" : " on " + bisection.function, bisection.number, bisection.count);
}

}  // namespace stickler::toolchain
