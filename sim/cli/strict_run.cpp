#include "cli/strict_run.h"

#include <fmt/core.h>

#include "report/diagnostics.h"
#include "support/terminal.h"

namespace stickler::cli {

using Mode = check::StrictRules::Mode;

StrictRun::StrictRun(run::Simulator& simulator, bool isStrict)
    : machine_(simulator.machine()),
      isStrict_(isStrict),
      // The simulator owns the program, and outlives this.
      build_({std::shared_ptr<void>(), &simulator.program()}),
      rules_(simulator, build_, isStrict ? Mode::StopAtError : Mode::MeasureStacks) {
  machine_.setObserver(&rules_);
}

run::Outcome StrictRun::conclude(run::Outcome outcome) const {
  if (!isStrict_) return outcome;
  check::Report found{.unchecked = rules_.unchecked()};
  for (const check::TimedFinding& timed : rules_.findings()) found.findings.push_back(timed.finding);
  fmt::print(stderr, "{}", report::renderFindings(found, isDecorated(stderr)));
  return found.count(check::Severity::Error) != 0 ? run::Outcome{.status = 1} : outcome;
}

}  // namespace stickler::cli
