#pragma once

#include <memory>
#include <optional>
#include <string>

#include "image/debug_info.h"
#include "run/simulator.h"

namespace stickler::bringup {

/// What every run of one bring-up shares.
struct Firmware {
  Firmware(std::shared_ptr<const image::Program> loaded, run::Options settings, std::optional<GuestAddress> goal)
      : program(std::move(loaded)), debugInfo(*program), options(std::move(settings)), until(goal) {}

  const std::shared_ptr<const image::Program> program;
  const image::DebugInfo debugInfo;
  /// Its model has all but the guesses.
  const run::Options options;
  const std::optional<GuestAddress> until;

  /// "clock_init (rcc.c:41)", without the file's folder.
  std::string describe(GuestAddress pc) const;
  /// "RCC.CTLR.PLLRDY" if an SVD file knows it, and otherwise "bit 25 of 0x40021000".
  std::string describe(GuestAddress address, uint64_t bits) const;
};

/// Whether firmware authors give such a name to code that runs when something has gone wrong: `Error_Handler`,
/// `core_panic`, `HardFault_Handler`, `__assert_func`. Within a handler, a timeout is a timer's ordinary work, as when
/// an RTOS wakes a thread.
bool namesFailure(const std::string& function, bool isInHandler = false);

}  // namespace stickler::bringup
