#pragma once

#include "engine/x64/block_emitter.h"

namespace stickler::engine::x64 {

/// A Load or Store, with its bounds test and its test of the data filter.
void emitAccess(BlockEmitter& block, const ir::Op& op);

/// Goes to `missing` unless every probe's address is in reach and its line is in the data filter.
void emitProbes(BlockEmitter& block, std::span<const AccessRun::Probe> probes, const Label& missing);

}  // namespace stickler::engine::x64
