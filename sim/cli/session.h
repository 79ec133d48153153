#pragma once

#include <string>
#include <vector>

#include "cli/machine_options.h"
#include "run/simulator.h"

namespace stickler::cli {

/// One program from the command line, for `run`, `trace` and `profile`. Set any observer on its machine, call run(),
/// write your output, and return finish().
class Session {
 public:
  /// `words` are the program and its arguments.
  Session(const MachineOptions& options, const std::vector<std::string>& words);

  run::Simulator& simulator() { return simulator_; }

  /// Until the program ends, reaches one of the options' limits, or is paused by the observer.
  run::Outcome run();
  /// Explains a fault or a limit, writes the statistics, and gives the exit status.
  int finish(const run::Outcome& outcome);

 private:
  const MachineOptions& options_;
  run::Simulator simulator_;
};

}  // namespace stickler::cli
