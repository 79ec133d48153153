#pragma once

#include "machine/cpu_state.h"

namespace stickler::timing {

/// Lets time pass for a named reason.
inline void stall(machine::CpuState& state, model::Event cause, uint64_t cycles) {
  state.cycles += cycles;
  state[cause] += cycles;
}

}  // namespace stickler::timing
