#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "check/evaluation_order.h"

namespace stickler::check {

using MemoryOrders = std::vector<std::optional<std::memory_order>>;

/// What only the source can tell about the reference build.
struct SourceFacts {
  /// For IR input, which has no types to tell: the symbols of globals that only volatile accesses use.
  std::vector<std::string> volatileGlobals;
  /// Without it, a line counts as one expression.
  OrderQuery order;
  /// The memory order of each atomic builtin on the line, or nothing where that is no literal. Any thread may ask.
  std::function<MemoryOrders(const image::SourceFrame&)> memoryOrders;
  /// The line reads a volatile struct as a whole.
  std::function<bool(const image::SourceFrame&)> copiesVolatile;
};

}  // namespace stickler::check
