#include "timing/cache.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace stickler::timing {
namespace {

uint32_t lineOf(uint32_t tag) { return tag & ~Cache::kDirty; }

/// One period of a 16-bit shift register that starts at 1.
std::span<const uint8_t> drawWays(const model::CacheModel& cache, machine::Memory& memory) {
  if (cache.replacement != model::Replacement::PseudoRandom) return {};
  const std::span<uint8_t> ways = memory.arrayNear<uint8_t>(UINT16_MAX + 1);
  uint32_t bits = 1;
  for (uint8_t& way : ways.subspan(1)) {
    way = static_cast<uint8_t>((bits & UINT16_MAX) % cache.ways);
    bits = bits << 1 | ((bits >> 15 ^ bits >> 13 ^ bits >> 12 ^ bits >> 10) & 1);
  }
  return ways;
}

}  // namespace

uint8_t* allocateFilter(machine::Memory& memory, uint64_t addressLimit, unsigned lineBits) {
  const uint64_t guardLines = machine::Memory::kGuardBytes >> lineBits;
  return memory.allocateNear((addressLimit >> lineBits) + 2 * guardLines) + guardLines;
}

Cache::Cache(const model::CacheModel& geometry, machine::Memory& memory, uint64_t addressLimit)
    : model(geometry),
      lineBits(std::countr_zero(geometry.lineBytes)),
      tags(memory.arrayNear<uint32_t>(size_t{geometry.sets} * geometry.ways + 1)),
      victims(memory.arrayNear<uint32_t>(geometry.sets)),
      randomWays(drawWays(geometry, memory)),
      draw(memory.constructNear<uint32_t>()),
      emptyTag(static_cast<uint32_t>(addressLimit >> lineBits)),
      filter(allocateFilter(memory, addressLimit, lineBits)) {
  std::ranges::fill(tags, emptyTag);
  draw = 1;
}

std::span<uint32_t> Cache::waysOf(uint32_t line) const {
  return tags.subspan(size_t{line & (model.sets - 1)} * model.ways, model.ways);
}

bool Cache::isDirty(uint32_t tag) const {
  return model.writeBackCycles != 0 && ((tag & kDirty) != 0 || (filter[tag] & kStoresSettled) != 0);
}

uint32_t Cache::chooseVictim(uint32_t line) {
  switch (model.replacement) {
    case model::Replacement::LeastRecentlyUsed: break;
    case model::Replacement::RoundRobin: {
      uint32_t& victim = victims[line & (model.sets - 1)];
      return std::exchange(victim, victim + 1 == model.ways ? 0 : victim + 1);
    }
    case model::Replacement::PseudoRandom: return randomWays[std::exchange(draw, draw % UINT16_MAX + 1)];
  }
  return model.ways - 1;
}

Cache::Outcome Cache::access(GuestAddress address, Intent intent) {
  const auto line = static_cast<uint32_t>(raw(address) >> lineBits);
  const std::span<uint32_t> ways = waysOf(line);
  auto way = std::ranges::find(ways, line, lineOf);
  Outcome outcome = Outcome::Hit;
  if (way == ways.end()) {
    if (intent == Intent::WriteThrough) return Outcome::Miss;
    way = ways.begin() + chooseVictim(line);
    outcome = isDirty(*way) ? Outcome::MissWithWriteBack : Outcome::Miss;
    filter[lineOf(std::exchange(*way, line))] = 0;
  }
  if (intent == Intent::Write && model.writeBackCycles != 0) *way |= kDirty;
  if (model.replacement == model::Replacement::LeastRecentlyUsed && way != ways.begin()) {
    filter[lineOf(ways.front())] = 0;
    std::rotate(ways.begin(), way, way + 1);
  }
  return outcome;
}

uint8_t Cache::settledAccesses(GuestAddress address) const {
  const auto line = static_cast<uint32_t>(raw(address) >> lineBits);
  const size_t candidates = model.replacement == model::Replacement::LeastRecentlyUsed ? 1 : model.ways;
  const std::span<uint32_t> ways = waysOf(line).first(candidates);
  const auto way = std::ranges::find(ways, line, lineOf);
  if (way == ways.end()) return 0;
  return model.writeBackCycles == 0 || isDirty(*way) ? kAllSettled : kLoadsSettled;
}

void Cache::unsettle(uint32_t line) const {
  if (isDirty(line)) *std::ranges::find(waysOf(line), line, lineOf) |= kDirty;
  filter[line] = 0;
}

}  // namespace stickler::timing
