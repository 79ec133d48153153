#pragma once

#include <filesystem>
#include <functional>

#include "support/process.h"
#include "toolchain/flags.h"

namespace stickler::toolchain {

struct SlurmArray {
  /// Runs a campaign once `--shard I/N --out FOLDER` is put after its first two words.
  Command command;
  unsigned shards = 0;
  Flags sbatchOptions;
  /// Every node must see it under this name. It gets each shard's folder and log.
  std::filesystem::path folder;

  std::filesystem::path folderOf(unsigned shard) const;
};

/// Submits the shards as a job array and waits for it, calling `onTick` now and then. Ctrl-C cancels it.
void runOnSlurm(const SlurmArray& array, const std::function<void()>& onTick);

}  // namespace stickler::toolchain
