#include "timing/cache.h"

#include <algorithm>
#include <bit>

namespace stickler::timing {

uint8_t* allocateFilter(machine::Memory& memory, uint64_t addressLimit, unsigned lineBits) {
  const uint64_t guardLines = machine::Memory::kGuardBytes >> lineBits;
  return memory.allocateNear((addressLimit >> lineBits) + 2 * guardLines) + guardLines;
}

Cache::Cache(const model::CacheModel& geometry, machine::Memory& memory, uint64_t addressLimit)
    : model(geometry),
      lineBits(std::countr_zero(geometry.lineBytes)),
      tags(memory.arrayNear<uint32_t>(size_t{geometry.sets} * geometry.ways)),
      victims(memory.arrayNear<uint32_t>(geometry.sets)),
      emptyTag(static_cast<uint32_t>(addressLimit >> lineBits)),
      filter(allocateFilter(memory, addressLimit, lineBits)) {
  std::ranges::fill(tags, emptyTag);
}

bool Cache::access(GuestAddress address, bool allocate) {
  const auto line = static_cast<uint32_t>(raw(address) >> lineBits);
  const uint32_t set = line & (model.sets - 1);
  const std::span<uint32_t> ways = tags.subspan(size_t{set} * model.ways, model.ways);
  const auto found = std::ranges::find(ways, line);
  const bool hit = found != ways.end();
  if (!hit && !allocate) return false;

  if (model.replacement == model::Replacement::LeastRecentlyUsed) {
    if (found == ways.begin()) return true;
    filter[ways.front()] = 0;
    const auto replaced = hit ? found : ways.end() - 1;
    std::copy_backward(ways.begin(), replaced, replaced + 1);
    ways.front() = line;
  } else if (!hit) {
    uint32_t& victim = victims[set];
    filter[ways[victim]] = 0;
    ways[victim] = line;
    victim = victim + 1 == model.ways ? 0 : victim + 1;
  }
  return hit;
}

bool Cache::isSettled(GuestAddress address) const {
  const auto line = static_cast<uint32_t>(raw(address) >> lineBits);
  const size_t candidates = model.replacement == model::Replacement::LeastRecentlyUsed ? 1 : model.ways;
  const std::span<uint32_t> ways = tags.subspan(size_t{line & (model.sets - 1)} * model.ways, candidates);
  return std::ranges::find(ways, line) != ways.end();
}

}  // namespace stickler::timing
