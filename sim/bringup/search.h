#pragma once

#include "bringup/trial.h"

namespace stickler::bringup {

struct SearchResult {
  Guesses guesses;
  /// Of a long run with them.
  BoardTrial trial;
};

/// Finds the guesses with which the firmware gets furthest.
SearchResult search(const Firmware& firmware);

}  // namespace stickler::bringup
