#pragma once

#include "support/types.h"

namespace stickler::model {

/// What a core counts besides cycles and retired packets. Stalls count cycles.
enum class Event : uint8_t {
  Instructions,
  Loads,
  Stores,
  Branches,
  TakenBranches,
  Jumps,
  FloatOperations,
  Mispredictions,
  InstructionCacheMisses,
  DataCacheMisses,
  LoadUseStalls,
  DependenceStalls,
  BusyUnitStalls,
  BranchStalls,
  InstructionCacheStalls,
  DataCacheStalls,
  BusStalls,
};
constexpr size_t kEvents = raw(Event::BusStalls) + 1;

}  // namespace stickler::model
