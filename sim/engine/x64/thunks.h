#pragma once

#include "engine/x64/assembly.h"

namespace stickler::engine::x64 {

/// Emits the runtime's thunks, and records where they are.
void emitThunks(Assembly& code);

/// Leaves in rcx the index of the guest address in rax in Frame::targets, in half entries, and sets ZF if it is there.
/// Gives the operand that holds its code.
x86::Mem emitTargetProbe(Assembly& code);

}  // namespace stickler::engine::x64
