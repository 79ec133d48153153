#pragma once

#include "engine/x64/block_emitter.h"

namespace stickler::engine::x64 {

/// A write to FloatControl::Rounding. If it sets BlockEmitter::guestOnlyRounding, kAssumeHostFloat no longer holds.
void emitRoundingChange(BlockEmitter& block, const ir::Op& op);

}  // namespace stickler::engine::x64
