#pragma once

#include "engine/x64/block_emitter.h"

namespace stickler::engine::x64 {

/// Uses the host's FPU, whose sticky flags stand in for the guest's until those are read. Where the host would give
/// another result or other flags, the soft float does the operation.
void emitFloat(BlockEmitter& block, const ir::Op& op);
void emitFloatControl(BlockEmitter& block, const ir::Op& op);

}  // namespace stickler::engine::x64
