#pragma once

#include "check/effect.h"
#include "check/strict/context.h"

namespace stickler::check {

/// The blocks that the program's allocator has given out, since any may become a stack or be volatile. A program
/// that allocates a great deal is followed only at first, and then no block is known.
class HeapBlocks {
 public:
  explicit HeapBlocks(StrictContext& context) : context_(context) {}

  /// Whether `before` wants the packet: an allocator's first, or the one that a call of it returns to.
  bool hears(const ir::Packet& packet, const Routine* routine) const;
  /// False once it has given up.
  bool before(const ir::Packet& packet, const Routine* routine);

  std::optional<AddressRange> blockAt(GuestAddress address) const;
  /// For an effect.
  HeapPlace placeOf(GuestAddress address);
  /// The end of the nearest block that lies wholly below the address, or zero.
  GuestAddress endBelow(GuestAddress address) const;
  /// A block is in use as a stack or has effects, so it is worth following the allocator for longer.
  void persevere();

 private:
  struct Block {
    uint64_t size = 0;
    /// As HeapPlace::block.
    uint32_t number = 0;
  };

  void forget(AddressRange range);

  StrictContext& context_;
  uint64_t calls_ = 0, mostCalls_ = 4096;
  uint32_t allocations_ = 0;
  /// What calls under way have asked for, by return address and stack pointer.
  std::map<std::pair<GuestAddress, GuestAddress>, Block> requests_;
  std::map<GuestAddress, Block> blocks_;
  /// That of the last effect, until the allocator is next called.
  AddressRange recent_;
  uint32_t recentNumber_ = 0;
};

}  // namespace stickler::check
