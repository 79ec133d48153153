#pragma once

#include <functional>

#include "gdb/channel.h"
#include "run/simulator.h"

namespace stickler::gdb {

/// Runs the simulator on, and gives Paused if it gets as far as that many packets in all.
using RunFunction = std::function<run::Outcome(uint64_t pauseAt)>;

/// Runs the program as the debugger says, and is the machine's observer meanwhile. Gives how the program ended, or
/// nothing if the debugger left it to run on.
std::optional<run::Outcome> serve(run::Simulator& simulator, const RunFunction& runner, Connection& connection);

}  // namespace stickler::gdb
