#include <fmt/core.h>

#include <algorithm>

#include "cli/build_options.h"
#include "cli/commands.h"
#include "cli/job_options.h"
#include "support/terminal.h"
#include "support/text.h"
#include "toolchain/fuzz/fuzzer.h"
#include "toolchain/fuzz/slurm.h"

namespace stickler::cli {
namespace {

namespace fs = std::filesystem;
using toolchain::Campaign;
using toolchain::Flags;
using toolchain::Outcome;

constexpr uint64_t kMaximumCount = 100'000'000;

struct FuzzOptions {
  JobOptions job;
  uint64_t seed = 1;
  uint64_t count = 1000;
  std::string out;
  toolchain::GeneratorKind generator{};
  uint64_t jobs = availableCores();
  uint64_t compileSeconds = 30;
  uint64_t shard = 0, shardCount = 1;
  bool merge = false;
  bool slurm = false;
  uint64_t slurmShards = 8;
  Flags sbatchOptions;

  void declare(CommandLine& line) {
    line.option("seed", "S", seed, "the first program's seed; the others count up from it (default: 1)");
    line.option("count", "N", count, "how many programs (default: 1000)");
    line.option("out", "DIR", out, "the campaign's folder; the same command resumes it");
    line.choice("generator", generator, {"stickler", "csmith"}, "what writes the programs (default: stickler)");
    line.option("jobs", "N", jobs, "programs to check at once (default: one for each core)");
    line.option("compile-timeout", "SECONDS", compileSeconds, "a compiler that takes longer has hung (default: 30)");
    line.heading("More than one machine");
    line.option(
        "shard", "I/N", [this](const std::string& text) { parseShard(text); },
        "take every Nth seed, for I from 1 to N");
    line.flag("merge", merge, "add the campaigns whose folders are the operands to --out");
    line.flag("slurm", slurm, "run the shards as a Slurm job array, and merge them");
    line.option("shards", "N", slurmShards, "the size of that array (default: 8)");
    line.option(
        "sbatch", "OPTIONS", [this](const std::string& text) { sbatchOptions = sbatchOptions + splitCommand(text); },
        "further options for sbatch, such as '--partition=night --cpus-per-task=16'");
    declareCompilerOptions(line, job.build);
    declareReferenceCompilerOptions(line, job.build);
    job.machine.declare(line);
  }

  /// Shard 0 is shard N, so that those who count from 0 cover every seed too.
  void parseShard(std::string_view text) {
    const size_t slash = text.find('/');
    const auto index = parseNumber(text.substr(0, slash));
    const auto total = slash == std::string_view::npos ? std::nullopt : parseNumber(text.substr(slash + 1));
    if (!index || !total || *total == 0 || *index > *total)
      throw UserError("it needs I/N with I from 1 to N, such as 2/8");
    shardCount = *total;
    shard = *index % *total;
  }

  std::vector<uint64_t> seeds() const {
    std::vector<uint64_t> chosen;
    for (uint64_t index = 0; index < count; ++index) {
      if ((index + 1) % shardCount == shard) chosen.push_back(seed + index);
    }
    return chosen;
  }
};

/// The options that `check` takes too, with paths that work from any folder.
Flags checkOptionsOf(const CommandLine& line, const FuzzOptions& options) {
  Flags words = toolchain::withoutOptions(
      line.arguments(), {"--seed", "--count", "--out", "--generator", "--jobs", "--compile-timeout", "--shard",
                         "--shards", "--sbatch", "--model", "--cc"});
  words.erase(std::ranges::find(words, "--"), words.end());
  std::erase_if(words,
                [](const std::string& word) { return word == "--slurm" || word == "-v" || word == "--verbose"; });
  const auto anchored = [](const std::string& name) {
    return fs::is_regular_file(name) ? fs::absolute(name).lexically_normal().string() : name;
  };
  if (!options.job.build.compiler.empty()) words = Flags{"--cc", anchored(options.job.build.compiler)} + words;
  for (const std::string& model : options.job.machine.models) words = words + Flags{"--model", anchored(model)};
  return words;
}

/// One line that is rewritten on a terminal, and a line now and then in a log.
class Progress {
 public:
  explicit Progress(size_t total) : total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(size_t done, const std::string& detail) {
    const auto now = std::chrono::steady_clock::now();
    if (!live_ && now - shown_ < std::chrono::seconds(30)) return;
    shown_ = now;
    clear();
    fmt::print(stderr, "{} of {} programs{}{}", done, total_, detail, live_ ? "" : "\n");
  }

  void clear() const {
    if (live_) fmt::print(stderr, "\r\033[K");
  }

 private:
  size_t total_;
  bool live_ = isDecorated(stderr);
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

size_t distinctFindings(const Campaign& campaign) {
  return std::ranges::count(campaign.groups(), Outcome::Finding,
                            [](const auto& named) { return named.second.smallest.outcome; });
}

void runHere(const toolchain::Fuzzer& fuzzer, Campaign& campaign, const FuzzOptions& options) {
  const std::vector<uint64_t> seeds = options.seeds();
  size_t done = std::ranges::count_if(seeds, [&](uint64_t seed) { return campaign.has(seed); });
  if (done != 0) printNote(fmt::format("resuming: {} of {} programs are done", done, seeds.size()));
  Progress progress(seeds.size());
  fuzzer.run(campaign, seeds, options.jobs, [&](const toolchain::Result& result) {
    if (!result.group.empty() && campaign.groups().at(result.group).count == 1) {
      progress.clear();
      printNote(fmt::format("seed {}: {} [{}]", result.seed, result.message, result.group));
    }
    progress.show(++done, fmt::format(", {} distinct findings", distinctFindings(campaign)));
  });
}

void runElsewhere(const CommandLine& line, Campaign& campaign, const FuzzOptions& options) {
  Flags words = toolchain::withoutOptions(line.arguments(), {"--out", "--shards", "--sbatch"});
  words.erase(std::ranges::find(words, "--slurm"));
  const toolchain::SlurmArray array{Command{ownExecutable(), "fuzz"} + words,
                                    static_cast<unsigned>(std::min(options.slurmShards, options.count)),
                                    options.sbatchOptions, fs::path(options.out) / "shards"};
  const std::vector<uint64_t> seeds = options.seeds();
  const auto missing = [&] { return std::ranges::count_if(seeds, [&](uint64_t seed) { return !campaign.has(seed); }); };
  if (missing() == 0) return;
  Progress progress(seeds.size());
  toolchain::runOnSlurm(array, [&] {
    size_t done = 0;
    for (unsigned shard = 1; shard <= array.shards; ++shard)
      done += toolchain::readResults(array.folderOf(shard)).size();
    progress.show(done, " under Slurm");
  });
  for (unsigned shard = 1; shard <= array.shards; ++shard) {
    if (!toolchain::readResults(array.folderOf(shard)).empty()) campaign.merge(array.folderOf(shard));
  }
  if (missing() != 0) {
    throw UserError(
        fmt::format("the Slurm job ended with {} of {} programs unchecked", missing(), seeds.size()),
        fmt::format("the tasks' logs are in {}; the same command resumes the campaign", array.folder.string()));
  }
}

/// Prints the whole campaign's results, and gives the exit status.
int summarise(const Campaign& campaign) {
  for (const auto& [name, group] : campaign.groups()) {
    fmt::print("{}: {} [{} of them]\n", campaign.folderOf(group.smallest).string(), group.smallest.message,
               group.count);
  }
  const size_t unchecked = campaign.count(Outcome::Failure) + campaign.count(Outcome::Inconclusive);
  const size_t skipped = campaign.count(Outcome::Skipped);
  fmt::print("{} programs: {} clean, {} with findings ({} distinct), {} could not be checked{}\n", campaign.size(),
             campaign.count(Outcome::Clean), campaign.count(Outcome::Finding), distinctFindings(campaign), unchecked,
             skipped == 0 ? "" : fmt::format(", {} skipped for running too long", skipped));
  if (campaign.count(Outcome::Finding) != 0) return 1;
  return unchecked != 0 || (skipped != 0 && skipped == campaign.size()) ? 2 : 0;
}

int mergeCampaigns(const std::vector<std::string>& folders, const std::string& out) {
  const toolchain::Settings settings = toolchain::readSettings(folders.front());
  for (const std::string& folder : folders) toolchain::requireSettings(folder, settings);
  Campaign campaign(out, settings);
  for (const std::string& folder : folders) campaign.merge(folder);
  return summarise(campaign);
}

}  // namespace

int fuzzCommand(CommandLine& line) {
  FuzzOptions options;
  options.declare(line);
  const Operands operands = line.parse();
  if (options.out.empty()) line.reject("no folder is given; name one with --out");
  if (options.merge == operands.positional.empty()) {
    line.reject(options.merge ? "--merge needs the campaigns' folders"
                              : fmt::format("unexpected operand '{}'", operands.positional.front()));
  }
  if (options.merge) return mergeCampaigns(operands.positional, options.out);
  if (options.count == 0 || options.count > kMaximumCount)
    line.reject(fmt::format("--count must be from 1 to {}", kMaximumCount));
  if (options.jobs == 0 || options.slurmShards == 0 || options.compileSeconds == 0) {
    line.reject("--jobs, --shards and --compile-timeout must be at least 1");
  }
  if (options.slurm && options.shardCount != 1)
    line.reject("--slurm makes the shards itself; choose how many with --shards");

  options.job.build.flags = operands.afterDashes;
  options.job.build.timeLimit = std::chrono::seconds(std::min<uint64_t>(options.compileSeconds, INT32_MAX));
  const toolchain::Fuzzer fuzzer(options.job.job(), options.generator, checkOptionsOf(line, options));
  Campaign campaign(options.out, fuzzer.settings());
  if (options.slurm) {
    runElsewhere(line, campaign, options);
  } else {
    runHere(fuzzer, campaign, options);
  }
  return summarise(campaign);
}

}  // namespace stickler::cli
