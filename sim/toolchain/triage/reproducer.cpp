#include "toolchain/triage/reproducer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

#include "support/log.h"
#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

/// What clang's driver would tell the back end, beyond what the IR holds.
Flags llcFlags(const Flags& flags, const Target& target, bool optimises) {
  const std::string level = lastValue(flags, "-O").value_or("2");
  Flags passed{!optimises ? "-O0" : level == "1" || level == "3" ? "-O" + level : "-O2"};
  if (target.architecture == image::Architecture::Hexagon) passed.emplace_back("-hexagon-small-data-threshold=0");
  for (const Flags& option : groupOptions(flags)) {
    if (option.front() == "-mllvm") passed.push_back(option.back());
  }
  return passed;
}

/// Less comments, and the hundreds of extensions that a function is said to lack.
std::string withoutNoise(std::string_view ir) {
  const llvm::Regex absentFeatures("(,-[-a-z0-9]+)+\"");
  std::string kept;
  for (const llvm::StringRef line : llvm::split(ir, '\n')) {
    if (line.starts_with(";") || line.starts_with("source_filename") || (line.empty() && !kept.ends_with("}\n")))
      continue;
    kept += (line.starts_with("attributes") ? absentFeatures.sub("\"", line) : line.str()) + "\n";
  }
  return kept;
}

bool showsFinding(Job job, const Lead& lead, const fs::path& ir, const Command& command, const fs::path& folder) {
  const Job original = job;
  job.build.sources = {ir};
  job.build.database.clear();
  job.build.candidateCommand = quoteCommand(command);
  BuildPair pair = lead.pair;
  pair.candidate = buildCandidate(job.build, folder);
  return findAgain(comparePair(original, pair), lead.finding) != nullptr;
}

}  // namespace

std::optional<IrReproducer> findIrReproducer(const Job& job, const Lead& lead, Bisector& bisector,
                                             const Bisection& bisection) try {
  if (!job.build.candidateCommand.empty()) return std::nullopt;
  const TemporaryFolder folder;
  Side side(job.build, Role::Candidate, folder.path());
  if (side.project().units.size() != 1 || !side.driver().isClang() || usesLto(side.project().flags))
    return std::nullopt;
  const TranslationUnit& unit = side.project().units.front();
  const auto opt = findCompanion(side.driver().compiler(), "opt");
  const auto llc = findCompanion(side.driver().compiler(), "llc");
  if (!opt || !llc) return std::nullopt;

  const fs::path file = folder.path() / IrReproducer::kFile;
  const bool isOptimiser = bisection.pass && !bisection.pass->pipelineName.empty();
  const Flags backEnd = llcFlags(unit.flags, findTarget(job.build.target), !isOptimiser);
  Command shown = Flags{"llc"} + backEnd + Flags{IrReproducer::kFile, "-o", "-"};
  Command tried = Flags{*llc} + backEnd + Flags{"-o", "{out}"};
  if (isOptimiser) {
    const std::string passes = "-passes=" + bisection.pass->pipelineName;
    writeFile(file, bisector.moduleBefore(bisection));
    shown = {"opt", passes, "-S", IrReproducer::kFile};
    tried = Flags{*opt, passes, file, "|"} + tried;
  } else {
    side.compile(unit, {"-S", "-emit-llvm", "-w"}, file);
    tried.push_back(file);
  }
  if (!showsFinding(job, lead, file, tried, folder.path())) return std::nullopt;

  std::string ir = runStep({*opt, "-S", "-strip-debug", file}, {}).out;
  const auto extract = findCompanion(side.driver().compiler(), "llvm-extract");
  // A pass on one function of machine code cannot see the others.
  if (extract && !isOptimiser && bisection.pass && !bisection.pass->function.empty())
    ir = runStep({*extract, "-S", "-func", bisection.pass->function}, {.input = ir}).out;
  return IrReproducer{withoutNoise(ir), shown};
} catch (const UserError& error) {
  log::debug("{}", error.what());
  return std::nullopt;
}

}  // namespace stickler::toolchain
