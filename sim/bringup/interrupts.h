#pragma once

#include "bringup/trial.h"

namespace stickler::bringup {

/// A write of one bit to a device, which is how most controllers enable a source.
struct BitWrite {
  GuestAddress address{};
  uint64_t bit = 0;
  GuestAddress pc{};

  bool operator==(const BitWrite&) const = default;
};

/// One guess for each handler that the run never entered, and for each line or source that is enabled and has no
/// device.
Guesses guessInterrupts(const Firmware& firmware, run::Simulator& simulator, const BoardTrial& trial,
                        const std::vector<BitWrite>& writes);

/// For the handler of the software interrupt, which has written zero to this register: if the program has written 1
/// there, it is `msip`. An RTOS that yields in that way cannot wait for a periodic interrupt.
std::optional<Guess> guessSoftwareInterrupt(const Firmware& firmware, GuestAddress cleared,
                                            const std::vector<BitWrite>& writes);

/// For a handler that has run for this many cycles, and has accessed these addresses so often. If that leaves the rest
/// of the program no time: a longer period, or a counter that no longer runs away from the handler.
std::optional<Guess> slowDown(const Guesses& guesses, const model::PeriodicInterrupt& interrupt, uint64_t cycles,
                              const std::map<GuestAddress, unsigned>& accesses);

}  // namespace stickler::bringup
