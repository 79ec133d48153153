#pragma once

#include <span>
#include <vector>

#include "engine/x64/region.h"
#include "engine/x64/runtime.h"

namespace stickler::engine::x64 {

/// A region's code, before it is linked.
struct EmittedRegion {
  /// Zero if the code did not fit.
  size_t bytes = 0;
  std::vector<std::pair<Block*, const uint8_t*>> entries;
  /// The displacements of the jumps and calls to other regions. Until they are patched, they leave generated code.
  std::vector<std::pair<Block*, uint8_t*>> links;
};

/// `registers` must live as long as the code.
EmittedRegion emitRegion(Runtime& runtime, const Region& region, const RegisterMap& registers,
                         std::span<uint8_t> space);

}  // namespace stickler::engine::x64
