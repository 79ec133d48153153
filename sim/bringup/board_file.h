#pragma once

#include <string>
#include <string_view>

#include "bringup/guess.h"

namespace stickler::bringup {

/// The guesses as TOML, each under its comment.
std::string render(Guesses guesses);

/// A TOML string.
std::string quote(std::string_view text);
/// A TOML number, as "0x4002_1000".
std::string hex(uint64_t value);

}  // namespace stickler::bringup
