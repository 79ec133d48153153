#pragma once

#include <optional>
#include <vector>

#include "engine/context.h"
#include "engine/x64/facts.h"

namespace stickler::engine::x64 {

enum class Tier : uint8_t { Profiled, Optimised };

/// Blocks that are compiled together, with one assignment of registers. It has no callee in it.
struct Region {
  struct Node {
    Block* block = nullptr;
    /// How often it ran, by the profile.
    uint64_t weight = 0;
    /// For each edge, the node that runs next, if it is in the region. After a call that is the code returned to, and
    /// for an indirect jump it is the only target seen.
    std::vector<std::optional<size_t>> successors;
    /// Code outside the region may jump here.
    bool isEntry = false;
    /// An edge from this node or a later one leads here.
    bool isRevisited = false;
    bool followsCheckpoint = false;
    /// The last node of the loop that this one heads.
    std::optional<size_t> loopEnd;
    /// What every edge into an entry or a revisited node must establish.
    Facts required;
  };

  Tier tier{};
  /// In the order of their code. The first is the root.
  std::vector<Node> nodes;
  /// How often control leaves it, calls included, by the profile.
  uint64_t crossings = 0;
};

/// The block alone, to be compiled with counters on its edges.
Region profiledRegion(Context& context, Block& block);

/// The root with the blocks that often follow it, laid out so that the likely edges fall through.
Region optimisedRegion(Context& context, Block& root);

}  // namespace stickler::engine::x64
