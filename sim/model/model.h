#pragma once

#include <string>
#include <vector>

#include "model/core.h"

namespace stickler::model {

/// A core and a board, merged from model files.
struct Model {
  CoreModel core;
};

}  // namespace stickler::model
