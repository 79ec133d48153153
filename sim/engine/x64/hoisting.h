#pragma once

#include "engine/x64/region.h"

namespace stickler::engine::x64 {

/// Moves the checks that a loop would repeat to the edges into it, by setting what its head requires. Any choice is
/// correct, since each edge establishes what it does not already know; a bad one only costs time.
void hoistLoopChecks(Context& context, Region& region);

}  // namespace stickler::engine::x64
