#pragma once

#include <filesystem>
#include <string>

#include "toolchain/flags.h"
#include "toolchain/step.h"

namespace stickler::toolchain {

struct CustomOutput {
  /// An executable, an object or assembly; only an executable's name ends in .elf.
  std::filesystem::path file;
  std::string diagnostics;
};

/// Runs the command of --build or --ref-build, without a shell. `&&` and `|` join steps. The word {in} stands for
/// the inputs, {tmp} for a scratch folder, and {out} for the file to write; without it, standard output is taken.
CustomOutput runCustomBuild(const std::string& command, const Flags& inputs, const std::filesystem::path& folder,
                            TimeLimit limit);

}  // namespace stickler::toolchain
