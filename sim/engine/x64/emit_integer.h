#pragma once

#include "ir/packet.h"

namespace stickler::engine::x64 {

class BlockEmitter;

/// The ops from Add to Select.
void emitInteger(BlockEmitter& block, const ir::Op& op);

}  // namespace stickler::engine::x64
