#include "toolchain/fuzz/slurm.h"

#include <fmt/core.h>

#include <chrono>
#include <future>

#include "support/error.h"
#include "support/interruption.h"
#include "toolchain/cache.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

/// A shard with findings has done its job, so only status 2 and above fails the task.
std::string taskScript(const SlurmArray& array) {
  const Command start(array.command.begin(), array.command.begin() + 2);
  const Command rest(array.command.begin() + 2, array.command.end());
  return fmt::format(
      "#!/bin/sh\ncd {0} || exit\n{1} --shard \"$SLURM_ARRAY_TASK_ID/{2}\" --out {3}/\"$SLURM_ARRAY_TASK_ID-of-{2}\" "
      "{4}\n[ $? -le 1 ]\n",
      quoteCommand({fs::current_path()}), quoteCommand(start), array.shards, quoteCommand({fs::absolute(array.folder)}),
      quoteCommand(rest));
}

}  // namespace

fs::path SlurmArray::folderOf(unsigned shard) const { return folder / fmt::format("{}-of-{}", shard, shards); }

void runOnSlurm(const SlurmArray& array, const std::function<void()>& onTick) {
  if (!findProgram("sbatch"))
    throw UserError("cannot find Slurm's sbatch", "on Debian, install the package slurm-client");
  fs::create_directories(array.folder);
  const std::string name = "stickler-" + digest(fs::canonical(array.folder).string()).substr(0, 12);
  // Tasks of a run that was killed outright would still hold their folders.
  runProcess({"scancel", "--name", name});
  const OnInterruption cancel([&] { runProcess({"scancel", "--name", name}, {.interruptible = false}); });
  const Command sbatch = Flags{"sbatch"} + array.sbatchOptions + Flags{"--wait",     "--parsable",
                                                                       "--job-name", name,
                                                                       "--array",    fmt::format("1-{}", array.shards),
                                                                       "--chdir",    fs::absolute(array.folder),
                                                                       "--output",   "%a.log"};
  auto running = std::async(std::launch::async, [&] { return runProcess(sbatch, {.input = taskScript(array)}); });
  while (running.wait_for(std::chrono::seconds(2)) != std::future_status::ready) onTick();
  // It prints the job's number if it was accepted. What the tasks did is told by their folders.
  const ProcessResult result = running.get();
  if (result.out.empty())
    throw UserError("Slurm did not accept the job:\n" + result.err.substr(0, result.err.find_last_not_of('\n') + 1));
}

}  // namespace stickler::toolchain
