#pragma once

#include "cli/machine_options.h"
#include "toolchain/job.h"

namespace stickler::cli {

/// The options of every command that builds a program twice and compares the builds.
struct JobOptions {
  toolchain::BuildOptions build;
  MachineOptions machine;

  void declare(CommandLine& line);
  /// Parses `FILE... [-- FLAGS]`.
  toolchain::Job parse(CommandLine& line);
};

}  // namespace stickler::cli
