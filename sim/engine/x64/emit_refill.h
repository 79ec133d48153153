#pragma once

#include "engine/x64/assembly.h"

namespace stickler::engine::x64 {

/// Moves Cache::draw on if the carry flag is set.
void emitNextDraw(Assembly& code, const timing::Cache& cache, const x86::Gp& scratch);

bool canRefillWithoutBranch(timing::Core& core);

/// Times an access to the line in rcx, whether it hits or misses. That takes 25 instructions, but a branch
/// would be mispredicted at most misses, and would spoil the host's prediction of the guest's branches too.
/// No page may be special. It changes rax and rcx.
void emitRefillWithoutBranch(Assembly& code, bool isStore, uint32_t refetchCycles);

}  // namespace stickler::engine::x64
