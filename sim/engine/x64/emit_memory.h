#pragma once

#include "ir/packet.h"

namespace stickler::engine::x64 {

class BlockEmitter;

/// A Load or Store, with its bounds test and its test of the data filter.
void emitAccess(BlockEmitter& block, const ir::Op& op);

}  // namespace stickler::engine::x64
