#pragma once

#include <array>
#include <string_view>

#include "ir/trap.h"

namespace stickler::ir {

/// As reports and saved traces spell them, indexed by TrapCause.
constexpr auto kTrapNames = std::to_array<std::string_view>(
    {"fetch-fault", "misaligned-fetch", "load-fault", "misaligned-load", "store-fault", "misaligned-store",
     "illegal-instruction", "illegal-packet", "unimplemented", "endless-wait", "unit-disabled", "divide-by-zero",
     "fp-exception", "breakpoint", "system-call", "semihosting", "interrupt"});
static_assert(kTrapNames.size() == raw(TrapCause::Interrupt) + 1);

}  // namespace stickler::ir
