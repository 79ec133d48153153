#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/build_options.h"
#include "cli/commands.h"
#include "cli/job_options.h"
#include "support/terminal.h"
#include "support/text.h"
#include "toolchain/fuzz/faults.h"
#include "toolchain/fuzz/fuzzer.h"
#include "toolchain/fuzz/slurm.h"

namespace stickler::cli {
namespace {

namespace fs = std::filesystem;
using toolchain::Campaign;
using toolchain::Flags;
using toolchain::SeedOutcome;

constexpr uint64_t kMaximumCount = 100'000'000;

struct FuzzOptions {
  JobOptions job;
  uint64_t seed = 1;
  uint64_t count = 1000;
  std::string out;
  toolchain::GeneratorKind generator{};
  std::vector<std::string> known, without;
  std::optional<uint64_t> printedSeed;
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
    line.option("known", "DIR", known,
                "count the faults of this earlier campaign, but do not fail on them; repeatable");
    line.option(
        "without", "CONSTRUCT", [this](const std::string& name) { leaveOut(name); },
        "leave it out of the programs; repeatable: " + join(toolchain::constructNames(), ", "));
    line.option("print", "SEED", printedSeed, "show that seed's program and flags, and check nothing");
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

  void leaveOut(const std::string& name) {
    const std::vector<std::string> names = toolchain::constructNames();
    if (std::ranges::count(names, toolchain::slug(name)) == 0)
      throw UserError("there is no such construct", suggest(name, names));
    without.push_back(toolchain::slug(name));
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
                         "--shards", "--sbatch", "--model", "--cc", "--known", "--without", "--print"});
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
class ProgressLine {
 public:
  explicit ProgressLine(size_t total) : total_(total) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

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
  return std::ranges::count(campaign.groups(), SeedOutcome::Finding,
                            [](const auto& named) { return named.second.smallest.outcome; });
}

void runHere(const toolchain::Fuzzer& fuzzer, Campaign& campaign, const FuzzOptions& options) {
  const std::vector<uint64_t> seeds = options.seeds();
  size_t done = std::ranges::count_if(seeds, [&](uint64_t seed) { return campaign.has(seed); });
  if (done != 0) printNote(fmt::format("resuming: {} of {} programs are done", done, seeds.size()));
  ProgressLine progress(seeds.size());
  fuzzer.run(campaign, seeds, options.jobs, [&](const toolchain::Result& result) {
    for (const toolchain::Fault& fault : result.faults) {
      if (campaign.groups().at(fault.group).count != 1) continue;
      progress.clear();
      printNote(fmt::format("seed {}: {} [{}]", result.seed, fault.message, fault.group));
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
  // A shard that is a campaign already goes on with this one's generator.
  for (unsigned shard = 1; shard <= array.shards; ++shard) {
    if (!toolchain::isCampaign(array.folderOf(shard)))
      Campaign(array.folderOf(shard), toolchain::readSettings(options.out));
  }
  ProgressLine progress(seeds.size());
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
int summarise(const Campaign& campaign, const toolchain::KnownFaults& known) {
  std::map<SeedOutcome, size_t> outcomes;
  std::map<std::string, size_t> newCounts, knownCounts;
  for (const auto& [seed, recorded] : campaign.results()) {
    const toolchain::Result result = known.sift(recorded);
    ++outcomes[result.outcome];
    for (const toolchain::Fault& fault : result.faults) ++newCounts[fault.group];
    for (const std::string& name : result.known) ++knownCounts[name];
  }
  size_t distinct = 0;
  for (const auto& [name, count] : knownCounts) fmt::print("known: {} [{} of them]\n", name, count);
  for (const auto& [name, count] : newCounts) {
    const toolchain::FindingGroup& group = campaign.groups().at(name);
    distinct += group.smallest.outcome == SeedOutcome::Finding ? 1 : 0;
    fmt::print("{}: {} [{} of them]\n", campaign.folderOf(group).string(), group.fault.message, count);
  }
  const size_t total = campaign.results().size();
  const size_t unchecked = outcomes[SeedOutcome::Failure] + outcomes[SeedOutcome::Inconclusive];
  const auto also = [&](SeedOutcome outcome, const char* words) {
    return outcomes[outcome] == 0 ? "" : fmt::format(", {} {}", outcomes[outcome], words);
  };
  fmt::print("{} programs: {} clean, {} with findings ({} distinct), {} could not be checked{}{}{}\n", total,
             outcomes[SeedOutcome::Clean], outcomes[SeedOutcome::Finding], distinct, unchecked,
             also(SeedOutcome::Known, "with known faults only"),
             also(SeedOutcome::PassedOver, "passed over for a construct with known faults"),
             also(SeedOutcome::Skipped, "skipped for running too long"));
  if (outcomes[SeedOutcome::Finding] != 0) return 1;
  const size_t untried = outcomes[SeedOutcome::Skipped] + outcomes[SeedOutcome::PassedOver];
  return unchecked != 0 || (untried != 0 && untried == total) ? 2 : 0;
}

int mergeCampaigns(const std::vector<std::string>& folders, const FuzzOptions& options) {
  toolchain::KnownFaults known;
  for (const std::string& folder : options.known) known.add(folder);
  const toolchain::Settings settings = toolchain::readSettings(folders.front());
  for (const std::string& folder : folders) toolchain::requireSettings(folder, settings);
  Campaign campaign(options.out, settings);
  for (const std::string& folder : folders) campaign.merge(folder);
  return summarise(campaign, known);
}

/// Its files as one text, which compiles as they do.
void printProgram(const toolchain::GeneratedProgram& program) {
  fmt::print("// Flags: {}\n", quoteCommand(program.flags));
  for (const auto& [name, text] : program.sources)
    fmt::print("{}{}", program.sources.size() > 1 ? fmt::format("\n// {}\n", name) : "", text);
}

}  // namespace

int fuzzCommand(CommandLine& line) {
  FuzzOptions options;
  options.declare(line);
  const PositionalArguments operands = line.parse();
  if (options.out.empty() && (!options.printedSeed || options.merge))
    line.reject("no folder is given; name one with --out");
  if (options.merge == operands.positional.empty()) {
    line.reject(options.merge ? "--merge needs the campaigns' folders"
                              : fmt::format("unexpected operand '{}'", operands.positional.front()));
  }
  if (options.merge) return mergeCampaigns(operands.positional, options);
  if (options.count == 0 || options.count > kMaximumCount)
    line.reject(fmt::format("--count must be from 1 to {}", kMaximumCount));
  if (options.jobs == 0 || options.slurmShards == 0 || options.compileSeconds == 0) {
    line.reject("--jobs, --shards and --compile-timeout must be at least 1");
  }
  if (options.slurm && options.shardCount != 1)
    line.reject("--slurm makes the shards itself; choose how many with --shards");
  if (!options.without.empty() && options.generator == toolchain::GeneratorKind::Csmith)
    line.reject("--without applies only to our own generator");

  options.job.build.flags = operands.afterDashes;
  options.job.build.timeLimit = std::chrono::seconds(std::min<uint64_t>(options.compileSeconds, INT32_MAX));
  toolchain::Fuzzer fuzzer(options.job.job(), options.generator, checkOptionsOf(line, options), options.without);
  if (!options.out.empty()) fuzzer.resume(options.out);
  if (options.printedSeed) {
    printProgram(fuzzer.generate(*options.printedSeed));
    return 0;
  }
  for (const std::string& folder : options.known) fuzzer.learn(folder);
  Campaign campaign(options.out, fuzzer.settings());
  if (options.slurm) {
    runElsewhere(line, campaign, options);
  } else {
    runHere(fuzzer, campaign, options);
  }
  return summarise(campaign, fuzzer.known());
}

}  // namespace stickler::cli
