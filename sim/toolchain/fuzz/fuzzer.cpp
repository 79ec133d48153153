#include "toolchain/fuzz/fuzzer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "report/diagnostics.h"
#include "support/text.h"
#include "toolchain/fuzz/faults.h"
#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kInstructionLimit = 20'000'000;
/// A construct that has given this many known faults is still tried in one program of kSamplingPeriod.
constexpr uint64_t kCommonFaultCount = 10, kSamplingPeriod = 4;

std::string generatorName(unsigned version) { return fmt::format("stickler {}", version); }

std::string withoutFolder(std::string text, const fs::path& folder) {
  const std::string prefix = folder.string() + "/";
  for (size_t at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at))
    text.erase(at, prefix.size());
  return text;
}

/// The line of a tool's output that says what went wrong.
std::string gistOf(std::string_view message) {
  for (const std::string_view mark : {"internal compiler error: ", "Assertion ", "Running pass ", "error: "}) {
    // The last pass of LLVM's stack dump is the innermost.
    const size_t at = mark.starts_with("Running") ? message.rfind(mark) : message.find(mark);
    if (at == std::string_view::npos) continue;
    const std::string_view line = message.substr(at, message.find('\n', at) - at);
    return std::string(line.substr(0, mark.starts_with("Running") ? line.find(" on ") : line.size()));
  }
  return std::string(message.substr(0, message.find_first_of(":\n")));
}

}  // namespace

Fuzzer::Fuzzer(Job job, GeneratorKind generator, Flags checkOptions, std::vector<std::string> without)
    : job_(std::move(job)),
      generator_(generator),
      checkOptions_(std::move(checkOptions)),
      dialect_{.without = std::move(without)} {
  std::ranges::sort(dialect_.without);
  job_.build.parallel = false;
  if (!job_.compare.maxInstructions) job_.compare.maxInstructions = kInstructionLimit;
  const TemporaryFolder folder;
  BuildOptions trivial = job_.build;
  trivial.sources = {folder.path() / "empty.c"};
  writeFile(trivial.sources.front(), "int main(void) { return 0; }\n");
  Side side(trivial, Role::Candidate, folder.path());
  compiler_ = side.driver().compiler();
  platform_ = platformFor(job_.build.flags);
  if (!side.driver().isBareMetal() && generator == GeneratorKind::Stickler) {
    throw UserError("generated programs use devices and machine mode, so they need a bare-metal compiler",
                    "use riscv64-unknown-elf-gcc, or --generator csmith");
  }
  if (job_.build.compiler.empty()) checkOptions_ = Flags{"--cc", compiler_.name} + checkOptions_;
  job_.build.compiler = compiler_.name;
  try {
    buildPair(trivial, folder.path());
  } catch (const BuildError& error) {
    if (error.cause() == BuildError::Cause::Rejected) throw;
  }
}

Platform Fuzzer::platformFor(const Flags& flags) const {
  const TemporaryFolder scratch;
  const Target& target = findTarget(job_.build.target);
  const Macros macros(compiler_, target.flags(target, compiler_.family, flags) + machineFlags(flags),
                      FolderCache(scratch.path()), job_.build.timeLimit);
  const bool isRiscv = macros.defines("__riscv");
  return {.architecture = target.architecture,
          .family = compiler_.family,
          .major = compiler_.major,
          .hasFpu = !isRiscv || macros.defines("__riscv_flen"),
          .hasAtomics = !isRiscv || macros.defines("__riscv_atomic"),
          .hasRvv = macros.defines("__riscv_v") && macros.defines("__riscv_v_intrinsic") &&
                    !macros.defines("__riscv_v_intrinsic", "11000")};
}

Settings Fuzzer::settings() const {
  return {{"generator", generator_ == GeneratorKind::Csmith ? "csmith" : generatorName(dialect_.version)},
          {"compiler", compiler_.version},
          {"target", job_.build.target},
          {"options", quoteCommand(withoutOptions(checkOptions_, {"--cc", "--target"}))},
          {"flags", quoteCommand(job_.build.flags)},
          {"without", join(dialect_.without, " ")}};
}

void Fuzzer::resume(const fs::path& campaign) {
  Settings settings = isCampaign(campaign) ? readSettings(campaign) : Settings();
  for (unsigned version = 1; version < kGeneratorVersion; ++version) {
    if (settings["generator"] == generatorName(version)) dialect_.version = version;
  }
}

void Fuzzer::learn(const fs::path& campaign) {
  known_.add(campaign);
  // Release 0.1.0 recorded no kind, and did not name groups after passes. So its programs are checked again, to learn
  // today's names for their faults.
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(campaign / "findings", ignored)) {
    const std::optional<Recipe> recipe = readRecipe(entry.path());
    if (!recipe || !recipe->kind.empty()) continue;
    const GeneratedProgram program{{{kMainSource, readFile(entry.path() / kMainSource)}}, recipe->flags};
    const Result result = attempt(0, program).result;
    for (const Fault& fault : result.faults) {
      if (result.outcome == SeedOutcome::Finding && entry.path().filename().string().starts_with(fault.kind))
        known_.counts.try_emplace(fault.group, 1);
    }
  }
}

GeneratedProgram Fuzzer::generate(uint64_t seed) const {
  Flags flags = job_.build.flags;
  if (flags.empty()) {
    flags = varyFlags(seed, platform_, generator_ == GeneratorKind::Csmith ? Dialect{1} : dialect_);
    // Another compiler may not know the machine.
    if (!job_.build.referenceCompiler.empty()) flags = without(flags, {"-march", "-mcpu", "-mrvv"});
  }
  GeneratedProgram program = generator_ == GeneratorKind::Csmith ? generateWithCsmith(seed, platform_)
                                                                 : generateProgram(seed, platformFor(flags), dialect_);
  program.flags = flags + program.flags;
  return program;
}

bool Fuzzer::passesOver(uint64_t seed, const GeneratedProgram& program) const {
  std::map<std::string, uint64_t> counts;
  for (const auto& [group, count] : known_.counts) {
    if (const auto construct = constructOfGroup(group)) counts[*construct] += count;
  }
  return seed % kSamplingPeriod != 0 && std::ranges::any_of(counts, [&](const auto& construct) {
           return construct.second >= kCommonFaultCount &&
                  hasConstruct(program.sources.at(kMainSource), construct.first);
         });
}

void Fuzzer::check(const Job& job, const std::string& source, const fs::path& folder, Trial& trial) const {
  const BuildPair pair = buildPair(job.build, folder);
  const check::Report report = comparePair(job, pair);
  Result& result = trial.result;
  if (report.count(check::Severity::Error) != 0) {
    result.outcome = SeedOutcome::Finding;
    result.faults = nameFaults(job, pair, report, source);
  } else if (report.verdict != check::Verdict::Inconclusive) {
    return;
  } else if (generator_ == GeneratorKind::Csmith &&
             report.referenceCounters.instructions >= *job.compare.maxInstructions) {
    result.outcome = SeedOutcome::Skipped;
    return;
  } else {
    result = {result.seed, SeedOutcome::Inconclusive, {{"inconclusive", report.reason}}};
  }
  trial.files = {{"report.txt", report::renderText(report)}, {"report.json", report::renderJson(report)}};
}

Fuzzer::Trial Fuzzer::attempt(uint64_t seed, const GeneratedProgram& program) const {
  const TemporaryFolder folder;
  Job job = job_;
  job.build.flags = program.flags;
  Trial trial{.result = {seed}, .recipe = {.options = checkOptions_, .flags = program.flags}};
  for (const auto& [name, text] : program.sources) {
    trial.recipe.sources.push_back(name);
    writeFile(job.build.sources.emplace_back(folder.path() / name), text);
  }
  const auto giveUp = [&](SeedOutcome outcome, const char* group, const UserError& error) {
    trial.result = {seed, outcome, {{group, gistOf(error.what())}}};
    trial.files = {{"report.txt", error.what() + std::string("\n")}};
  };
  try {
    check(job, program.sources.at(kMainSource), folder.path(), trial);
  } catch (const BuildError& error) {
    constexpr const char* kCauses[] = {"compile-error", "compiler-crash", "compiler-hang"};
    giveUp(SeedOutcome::Failure, kCauses[raw(error.cause())], error);
  } catch (const UserError& error) {
    giveUp(SeedOutcome::Inconclusive, "inconclusive", error);
  }
  for (Fault& fault : trial.result.faults) fault.message = withoutFolder(fault.message, folder.path());
  for (auto& file : trial.files) file.second = withoutFolder(file.second, folder.path());
  for (const auto& [name, text] : program.sources) trial.result.bytes += (trial.files[name] = text).size();
  return trial;
}

void Fuzzer::run(Campaign& campaign, const std::vector<uint64_t>& seeds, size_t jobs,
                 const std::function<void(const Result&)>& onResult) const {
  std::vector<uint64_t> pending = seeds;
  std::erase_if(pending, [&](uint64_t seed) { return campaign.has(seed); });
  std::atomic<size_t> next = 0;
  std::mutex recording;
  const auto work = [&] {
    try {
      for (size_t index = 0; (index = next++) < pending.size();) {
        const uint64_t seed = pending[index];
        const GeneratedProgram program = generate(seed);
        const Trial trial = passesOver(seed, program) ? Trial{{seed, SeedOutcome::PassedOver}} : attempt(seed, program);
        const Result result = known_.sift(trial.result);
        const std::scoped_lock lock(recording);
        campaign.record(result, [&](const Fault& fault) {
          Files files = describeFault(result, fault, trial.recipe);
          files.insert(trial.files.begin(), trial.files.end());
          return files;
        });
        onResult(result);
      }
    } catch (...) {
      next = pending.size();
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min(jobs, pending.size()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
}

}  // namespace stickler::toolchain
