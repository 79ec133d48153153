#include "engine/watch_shadow.h"

#include <sys/mman.h>

#include <algorithm>

#include "support/bits.h"

namespace stickler::engine {

using machine::Memory;

WatchShadow::~WatchShadow() {
  if (bytes_ != nullptr) munmap(bytes_, Memory::kAddressLimit);
}

void WatchShadow::reserve() {
  if (bytes_ == nullptr) bytes_ = Memory::reserveZeros(Memory::kAddressLimit);
}

void WatchShadow::addPage(GuestAddress page) {
  // Large parts keep the host's mappings few.
  constexpr uint64_t kPartBytes = 4U << 20;
  Memory::allowWrites(bytes_ + alignDown(raw(page), kPartBytes), kPartBytes);
  machine_.memory.mark({page, Memory::kPageSize}, machine::kMeasured);
}

void WatchShadow::measure(AddressRange lines) {
  const std::span<uint8_t> all(bytes_ + raw(lines.base), lines.size);
  machine_.measureExcess(lines.base, all);
  for (size_t offset = 0; offset < all.size(); offset += lineBytes_) {
    const std::span<uint8_t> line = all.subspan(offset, lineBytes_);
    if (std::ranges::max(line) == 0) continue;
    for (uint8_t& excess : line) excess |= kMixed;
  }
}

}  // namespace stickler::engine
