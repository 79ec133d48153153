#pragma once

#include "engine/x64/block_emitter.h"

namespace stickler::engine::x64 {

/// The ops from Add to Select.
void emitInteger(BlockEmitter& block, const ir::Op& op);

}  // namespace stickler::engine::x64
