#pragma once

#include "engine/x64/block_emitter.h"

namespace stickler::engine::x64 {

/// The ops from Add to Select. With `extends`, the result is the sign extension of the op's.
void emitInteger(BlockEmitter& block, const ir::Op& op, bool extends);

/// Whether the op adds to a shift that the host can do in the same instruction.
bool isScaledSum(const ir::Packet& packet, const ir::Op& op);

}  // namespace stickler::engine::x64
