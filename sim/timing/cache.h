#pragma once

#include <span>

#include "machine/memory.h"
#include "model/core.h"

namespace stickler::timing {

/// A zeroed byte for each line of the address space and of the guard zones, which generated code also looks up.
uint8_t* allocateFilter(machine::Memory& memory, uint64_t addressLimit, unsigned lineBits);

/// The tags of a set-associative cache. They live in the near area, where generated code handles round-robin misses.
///
/// `filter` has a byte for every line of the address space. Where it is set, an access would hit and change nothing, so
/// an engine may skip the access. Engines set those bytes; the cache clears them when that stops being true.
class Cache {
 public:
  Cache(const model::CacheModel& geometry, machine::Memory& memory, uint64_t addressLimit);

  /// Whether the line is present. A miss fetches it if `allocate` is set.
  bool access(GuestAddress address, bool allocate = true);
  /// The next access to this address would hit and change nothing.
  bool isSettled(GuestAddress address) const;

  const model::CacheModel model;
  const unsigned lineBits;
  /// `ways` line numbers for each set, most recent first under LRU. An empty way holds `emptyTag`.
  const std::span<uint32_t> tags;
  /// The way that each set replaces next, under round-robin.
  const std::span<uint32_t> victims;
  const uint32_t emptyTag;
  uint8_t* const filter;
};

}  // namespace stickler::timing
