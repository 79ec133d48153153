#pragma once

#include "check/align/evidence.h"

namespace stickler::check {

enum class Edit : uint8_t {
  /// The reference's next effect has no counterpart here.
  Missing,
  /// The candidate's has none.
  Extra,
  /// They are counterparts, with other values.
  Changed,
};

/// The first step of the cheapest way to get back in step. Both lookaheads must have an effect.
Edit firstEdit(const Evidence& evidence);

}  // namespace stickler::check
