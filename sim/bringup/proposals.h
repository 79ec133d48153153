#pragma once

#include "bringup/trial.h"

namespace stickler::bringup {

/// Boards on which the branch would go the other way, each the given one with a few guesses added. The likeliest is
/// first.
std::vector<Guesses> proposeFor(const InputBranch& branch, bool isWait, const Firmware& firmware,
                                const BoardTrial& trial, const Guesses& board);

/// Whether the first of those is a counter.
bool testsCounter(const InputBranch& branch, const Guesses& board);

}  // namespace stickler::bringup
