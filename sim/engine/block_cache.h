#pragma once

#include <unordered_map>

#include "engine/block.h"
#include "machine/hart.h"
#include "machine/machine.h"

namespace stickler::engine {

/// Lifts and schedules each block once, for both engines.
class BlockCache {
 public:
  BlockCache(machine::Machine& machine, machine::Hart& hart, const timing::Core& core)
      : machine_(machine), hart_(hart), core_(core) {}

  /// The reference lasts until `clear`.
  Block& at(GuestAddress pc);
  Block* find(GuestAddress pc);

  Edge& edge(Block& block, timing::ExitIndex exit) {
    if (!block.edges[exit].resolved) resolve(block, exit);
    return block.edges[exit];
  }

  /// Whether the cache has passed `capacity` times its scale. If it is mostly full of what it dropped before, the
  /// guest's hot code does not fit, and so the scale grows instead, up to kMaxScale.
  bool isFull(size_t capacity) { return ops_ > capacity * scale_ && !grow(); }
  static constexpr size_t kMaxScale = 16;
  size_t scale() const { return scale_; }
  void clear();

 private:
  void resolve(Block& block, timing::ExitIndex index);
  bool grow();

  machine::Machine& machine_;
  machine::Hart& hart_;
  const timing::Core& core_;
  std::unordered_map<GuestAddress, Block> blocks_;
  std::vector<ir::Packet> lifted_;
  size_t ops_ = 0;
  size_t scale_ = 1;
  /// A bit for each 256 bytes of code, modulo its size, that was dropped for want of room.
  std::vector<bool> dropped_;
};

}  // namespace stickler::engine
