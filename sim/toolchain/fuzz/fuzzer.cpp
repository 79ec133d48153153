#include "toolchain/fuzz/fuzzer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "report/diagnostics.h"
#include "toolchain/side.h"
#include "toolchain/triage/bisect.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kInstructionLimit = 20'000'000;
constexpr const char* kSourceName = "program.c";

/// Lower-case words joined by hyphens, to name a folder.
std::string slug(std::string_view text) {
  std::string name;
  for (const unsigned char c : text.substr(0, 60)) {
    if (std::isalnum(c)) {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  return name.substr(0, name.find_last_not_of('-') + 1);
}

std::string withoutFolder(std::string text, const fs::path& folder) {
  const std::string prefix = folder.string() + "/";
  for (size_t at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at))
    text.erase(at, prefix.size());
  return text;
}

/// The line of a tool's output that says what went wrong.
std::string gistOf(std::string_view message) {
  for (const std::string_view mark : {"internal compiler error: ", "Assertion ", "error: "}) {
    const size_t at = message.find(mark);
    if (at != std::string_view::npos) return std::string(message.substr(at, message.find('\n', at) - at));
  }
  return std::string(message.substr(0, message.find_first_of(":\n")));
}

std::string constructOf(const check::Finding& finding, const std::string& source) {
  // Packets are made of whatever lies near, and the checker decides between FP findings by their consequences.
  if (finding.kind > check::FindingKind::Resized) return "";
  std::string construct;
  for (const auto& site : {finding.reference, finding.candidate}) {
    if (!site) continue;
    const std::string here = constructAt(source, (site->beneath.empty() ? site->source : site->beneath.back()).line);
    // When two effects change places, the less ordinary one is the likelier cause.
    if (!here.empty() && (construct.empty() || construct == "access")) construct = here;
  }
  return construct;
}

/// A finding stays one even if it cannot be bisected.
std::string guiltyPass(const Job& job, const Lead& lead) try {
  return bisect(job, lead).pass.value_or("");
} catch (const UserError&) {
  return {};
}

}  // namespace

Fuzzer::Fuzzer(Job job, GeneratorKind generator, Flags checkOptions)
    : job_(std::move(job)), generator_(generator), checkOptions_(std::move(checkOptions)) {
  job_.build.parallel = false;
  if (!job_.compare.maxInstructions) job_.compare.maxInstructions = kInstructionLimit;
  const TemporaryFolder folder;
  BuildOptions trivial = job_.build;
  trivial.sources = {folder.path() / "empty.c"};
  writeFile(trivial.sources.front(), "int main(void) { return 0; }\n");
  Side side(trivial, Role::Candidate, folder.path());
  compiler_ = side.driver().compiler();
  const image::Architecture architecture = findTarget(trivial.target).architecture;
  const Macros& macros = side.driver().macros();
  platform_ = {.architecture = architecture,
               .family = compiler_.family,
               .major = compiler_.major,
               .hasFpu = !macros.defines("__riscv") || macros.defines("__riscv_flen")};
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

Settings Fuzzer::settings() const {
  return {{"generator", generator_ == GeneratorKind::Csmith ? "csmith" : fmt::format("stickler {}", kGeneratorVersion)},
          {"compiler", compiler_.version},
          {"target", job_.build.target},
          {"options", quoteCommand(withoutOptions(checkOptions_, {"--cc", "--target"}))},
          {"flags", quoteCommand(job_.build.flags)}};
}

void Fuzzer::check(const Job& job, const std::string& source, const fs::path& folder, Trial& trial) const {
  Lead lead{.pair = buildPair(job.build, folder)};
  lead.report = comparePair(job, lead.pair);
  const check::Report& report = lead.report;
  Result& result = trial.result;
  if (report.count(check::Severity::Error) != 0) {
    lead.finding = report.findings.front();
    // Csmith's lines say nothing of what they are, but its findings are rare enough to bisect.
    const std::string cause =
        generator_ == GeneratorKind::Csmith ? guiltyPass(job, lead) : constructOf(lead.finding, source);
    result.outcome = Outcome::Finding;
    result.group = slug(fmt::format("{} {}", check::nameOf(lead.finding.kind), cause));
    result.message = lead.finding.message;
  } else if (report.verdict != check::Verdict::Inconclusive) {
    return;
  } else if (generator_ == GeneratorKind::Csmith &&
             report.referenceCounters.instructions >= *job.compare.maxInstructions) {
    result.outcome = Outcome::Skipped;
    return;
  } else {
    result = {result.seed, Outcome::Inconclusive, "inconclusive", report.reason};
  }
  trial.files = {{"report.txt", report::renderText(report)}, {"report.json", report::renderJson(report)}};
}

Fuzzer::Trial Fuzzer::attempt(uint64_t seed) const {
  const TemporaryFolder folder;
  const GeneratedProgram program = generator_ == GeneratorKind::Csmith
                                       ? generateWithCsmith(seed, platform_, folder.path())
                                       : generateProgram(seed, platform_);
  Job job = job_;
  job.build.sources = {folder.path() / kSourceName};
  job.build.flags = (job.build.flags.empty() ? varyFlags(seed, platform_) : job.build.flags) + program.flags;
  writeFile(job.build.sources.front(), program.source);

  Trial trial{{seed}};
  try {
    check(job, program.source, folder.path(), trial);
  } catch (const BuildError& error) {
    constexpr const char* kCauses[] = {"compile-error", "compiler-crash", "compiler-hang"};
    trial = {{seed, Outcome::Failure, kCauses[raw(error.cause())], gistOf(error.what())},
             {{"report.txt", error.what() + std::string("\n")}}};
  } catch (const UserError& error) {
    trial = {{seed, Outcome::Inconclusive, "inconclusive", gistOf(error.what())},
             {{"report.txt", error.what() + std::string("\n")}}};
  }
  if (trial.result.group.empty()) return trial;

  trial.result.bytes = program.source.size();
  trial.result.message = withoutFolder(trial.result.message, folder.path());
  for (auto& file : trial.files) file.second = withoutFolder(file.second, folder.path());
  trial.files[kSourceName] = program.source;
  trial.files.merge(describeResult(trial.result, checkOptions_, job.build.flags));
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
        const Trial trial = attempt(pending[index]);
        const std::scoped_lock lock(recording);
        campaign.record(trial.result, trial.files);
        onResult(trial.result);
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
