#pragma once

#include "model/model.h"
#include "model/setting.h"

namespace stickler::model {

// Each reads its part of a model file on top of what is there.

/// The [core] table.
void readCore(const Setting& section, CoreModel& core);
/// [board], [[ram]] and [[device]].
void readBoard(const Setting& file, Board& board);
/// [[instruction]] and [[csr]].
void readCustomParts(const Setting& file, Model& model);

}  // namespace stickler::model
