#pragma once

#include "run/spin.h"

namespace stickler::run {

/// Lets time pass at once while the program spins until an interrupt that is far off:
///   while (!timer_fired) {}
/// The time of a probe depends only on the count of retired packets, so observers do not change the run.
class IdleSkipper {
 public:
  IdleSkipper(machine::Machine& machine, const machine::Hart& hart, const engine::Engine& engine)
      : machine_(machine), hart_(hart), spins_(machine, hart, engine) {}

  /// The engine must stop when this many packets have retired, and then `probe` must be called.
  uint64_t nextProbe() const { return machine_.shortensWaits ? nextProbe_ : UINT64_MAX; }
  void probe();
  /// The hart has taken a trap.
  void abandonProbe();

 private:
  static constexpr uint64_t kShortestInterval = 512;

  machine::Machine& machine_;
  const machine::Hart& hart_;
  SpinDetector spins_;
  uint64_t nextProbe_ = kShortestInterval;
  uint64_t lastTrapAt_ = 0;
  unsigned steps_ = 0;
};

}  // namespace stickler::run
