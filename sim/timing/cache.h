#pragma once

#include <span>

#include "machine/memory.h"
#include "model/core.h"

namespace stickler::timing {

/// A zeroed byte for each line of the address space and of the guard zones, which generated code also looks up.
uint8_t* allocateFilter(machine::Memory& memory, uint64_t addressLimit, unsigned lineBits);

/// The parts of a filter's byte. One that is not zero says that such an access would hit and change nothing. The second
/// comes only with the first.
constexpr uint8_t kLoadsSettled = 0x0f, kStoresSettled = 0x10, kAllSettled = kLoadsSettled | kStoresSettled;

/// The tags of a set-associative cache. They live in the near area, where generated code handles most misses.
///
/// `filter` has a byte for every line of the address space, by which an engine may skip accesses. Engines set those
/// bytes; the cache clears them when they stop being true.
class Cache {
 public:
  /// In the tag of a line that has been stored to, if write-backs cost anything. Generated code would have to search
  /// for the tag, so kStoresSettled in the filter means the same.
  static constexpr uint32_t kDirty = 1U << 31;

  Cache(const model::CacheModel& geometry, machine::Memory& memory, uint64_t addressLimit);

  enum class Outcome : uint8_t { Hit, Miss, MissWithWriteBack };
  enum class Intent : uint8_t { Read, Write, /** A store that goes on to memory, and fetches no line. */ WriteThrough };
  Outcome access(GuestAddress address, Intent intent = Intent::Read);
  /// What the line's byte in the filter may be.
  uint8_t settledAccesses(GuestAddress address) const;
  /// Clears that byte.
  void unsettle(uint32_t line) const;

  const model::CacheModel model;
  const unsigned lineBits;
  /// `ways` line numbers for each set, most recent first under LRU. An empty way holds `emptyTag`, and so does
  /// one spare tag after the last set.
  const std::span<uint32_t> tags;
  /// The way that each set replaces next, under round-robin.
  const std::span<uint32_t> victims;
  /// Under pseudo-random replacement, the victims in turn, and the index of the next. That runs from 1 to the end.
  const std::span<const uint8_t> randomWays;
  uint32_t& draw;
  const uint32_t emptyTag;
  uint8_t* const filter;

 private:
  std::span<uint32_t> waysOf(uint32_t line) const;
  bool isDirty(uint32_t tag) const;
  uint32_t chooseVictim(uint32_t line);
};

}  // namespace stickler::timing
