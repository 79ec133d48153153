#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/machine_options.h"
#include "cli/stop_conditions.h"
#include "report/statistics.h"
#include "run/simulator.h"
#include "support/files.h"

namespace stickler::cli {

/// One program from the command line, for `run`, `trace` and `profile`. Set any observer on its machine, call run(),
/// write your output, and return finish().
class Session {
 public:
  using Adjuster = std::function<void(run::Options&)>;

  /// `words` are the program and its arguments. `adjust` may change the options before it is loaded.
  Session(const MachineOptions& options, const std::vector<std::string>& words, const Adjuster& adjust = {});

  run::Simulator& simulator() { return simulator_; }

  /// Until the program ends, reaches one of the options' limits, or is Paused: by the observer, or at `pauseAt`
  /// packets.
  run::Outcome run(uint64_t pauseAt = UINT64_MAX);
  /// Explains a fault or a limit, writes the statistics, and gives the exit status.
  int finish(const run::Outcome& outcome, const std::vector<check::StackUse>& stacks = {});

 private:
  const MachineOptions& options_;
  run::Simulator simulator_;
  StopConditions conditions_;
  /// Only if asked for, since counting the instructions within packets costs speed.
  std::optional<report::Statistics> statistics_;
  std::unique_ptr<OutputFile> statisticsFile_;
};

}  // namespace stickler::cli
