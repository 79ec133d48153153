#pragma once

#include <optional>

#include "check/effect_stream.h"
#include "cli/machine_options.h"

namespace stickler::cli {

/// Ends a run at --until or --max-effects, whatever else observes it.
class StopConditions {
 public:
  /// Throws a UserError if a symbol does not exist.
  StopConditions(const MachineOptions& options, run::Simulator& simulator);

  /// As Simulator::run. A condition that is met gives LimitReached, with a message.
  run::Outcome run(uint64_t retiredLimit);

 private:
  class Watcher;

  const MachineOptions& options_;
  run::Simulator& simulator_;
  std::optional<GuestAddress> destination_;
  std::optional<check::EffectStream> effects_;
  uint64_t effectCount_ = 0;
};

}  // namespace stickler::cli
