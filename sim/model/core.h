#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ir/packet.h"
#include "model/event.h"

namespace stickler::model {

enum class Replacement : uint8_t { RoundRobin, LeastRecentlyUsed };

/// `sets` and `lineBytes` are powers of two, and a line has at least 16 bytes.
struct CacheModel {
  uint32_t sets = 0;
  uint32_t ways = 0;
  uint32_t lineBytes = 0;
  uint32_t missCycles = 0;
  Replacement replacement{};
};

/// The operations that trap on this core, beyond those that the architecture requires.
struct TrapModel {
  bool divideByZero = false;
  bool misalignedAccess = false;
};

struct CoreModel {
  std::string name;
  uint64_t clockHertz = 100'000'000;
  uint32_t issueWidth = 1;
  std::optional<CacheModel> instructionCache;
  std::optional<CacheModel> dataCache;
  TrapModel traps;
  /// What each `mhpmevent` value counts.
  std::vector<std::pair<uint64_t, Event>> eventSelectors;
};

}  // namespace stickler::model
