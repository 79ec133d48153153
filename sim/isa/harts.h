#pragma once

#include <memory>

#include "image/program.h"
#include "machine/hart.h"
#include "machine/machine.h"

namespace stickler::isa {

/// How a hart comes out of reset.
enum class StartMode : uint8_t {
  /// In its most privileged mode, as the hardware would be.
  BareMetal,
  /// In user mode with its units on, its counters readable, and no handler of its own.
  Process,
};

/// The one interrupt that a process's hart takes, and leaves to the host: RISC-V's supervisor timer.
constexpr unsigned kAlarmLine = 5;

/// The front end for the program's architecture, with the extensions that the file names.
std::unique_ptr<machine::Hart> makeHart(const image::Program& program, machine::Machine& machine, StartMode mode);

}  // namespace stickler::isa
