#include "engine/filter_mirror.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstring>
#include <utility>

namespace stickler::engine {

using machine::Memory;

FilterMirror::FilterMirror(machine::Machine& machine, const timing::Cache& cache, uint64_t addressLimit)
    : state_(machine.state),
      cache_(cache),
      usedPages_(timing::allocateFilter(machine.memory, addressLimit, Memory::kPageBits)) {
  // A host takes a load for dependent on a store at the same place in another page.
  constexpr uint64_t kSkew = Memory::kPageSize / 8 * 5;
  // What address space there is must be left to the guest.
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return;
  const size_t size = addressLimit + 2 * Memory::kGuardBytes + Memory::kPageSize;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  madvise(start, size, MADV_NOHUGEPAGE);
  madvise(start, size, MADV_DONTDUMP);
  reserved_ = {static_cast<uint8_t*>(start), size};
  bytes_ = &reserved_[Memory::kGuardBytes + kSkew];
  copyAll();
}

FilterMirror::~FilterMirror() {
  if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
}

bool FilterMirror::isOutgrown() const {
  constexpr uint64_t kMostPages = 4096, kFreeMisses = 300'000, kPacketsPerMiss = 150;
  // Without the mirror all code is compiled again, and there is much of it if it misses the instruction cache.
  const uint64_t bearable =
      kFreeMisses + state_.retired / kPacketsPerMiss + state_[model::Event::InstructionCacheMisses];
  return pages_ > kMostPages || state_[model::Event::DataCacheMisses] > bearable;
}

void FilterMirror::copy(uint32_t tag) {
  const uint32_t line = tag & ~timing::Cache::kDirty;
  if (line == cache_.emptyTag) return;
  const uint64_t address = uint64_t{line} << cache_.lineBits;
  if (std::exchange(usedPages_[address >> Memory::kPageBits], 1) == 0) ++pages_;
  std::memset(bytes_ + address, cache_.filter[line], cache_.model.lineBytes);
}

void FilterMirror::beforeAccess(GuestAddress address) {
  const size_t set = (raw(address) >> cache_.lineBits) % cache_.model.sets;
  const std::span<const uint32_t> ways = cache_.tags.subspan(set * cache_.model.ways, cache_.model.ways);
  formerTags_.assign(ways.begin(), ways.end());
}

void FilterMirror::afterAccess(GuestAddress address) {
  for (const uint32_t tag : formerTags_) {
    if (cache_.filter[tag & ~timing::Cache::kDirty] == 0) copy(tag);
  }
  copy(static_cast<uint32_t>(raw(address) >> cache_.lineBits));
}

void FilterMirror::copyAll() {
  for (const uint32_t tag : cache_.tags) copy(tag);
}

}  // namespace stickler::engine
