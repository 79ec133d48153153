#include "run/idle_skipper.h"

#include <algorithm>

namespace stickler::run {

void IdleSkipper::probe() {
  // A probe takes single steps, which only a long wait makes up for.
  constexpr uint64_t kFarOff = 100'000, kLongestLoop = 64;
  machine::CpuState& state = machine_.state;
  const Cycles due = machine_.interrupts.earliest(hart_.enabledInterrupts());
  const bool isFarOff = due != kNever && due > state.cycles + kFarOff;
  if (isFarOff && steps_++ < kLongestLoop) {
    if (spins_.probe(0)) {
      state.cycles = due;
    } else if (spins_.nextProbe() == state.retired + 1) {
      nextProbe_ = state.retired + 1;
      return;
    }
  }
  spins_.abandonProbe();
  steps_ = 0;
  const bool isNear = due != kNever && !isFarOff;
  // Each probe leaves generated code some thousands of packets early, so the intervals grow fast.
  nextProbe_ = state.retired + (isNear ? kFarOff : std::max(kShortestInterval, 4 * (state.retired - lastTrapAt_)));
}

void IdleSkipper::abandonProbe() {
  spins_.abandonProbe();
  steps_ = 0;
  lastTrapAt_ = machine_.state.retired;
  nextProbe_ = lastTrapAt_ + kShortestInterval;
}

}  // namespace stickler::run
