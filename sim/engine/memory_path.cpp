#include "engine/memory_path.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "support/bits.h"

namespace stickler::engine {
namespace {

using machine::Memory;

constexpr unsigned kUncachedLineBits = 5;
constexpr size_t kMeasuredBytes = 1U << 16;

uint8_t permissionFor(bool writes) { return writes ? machine::kWritable : machine::kReadable; }

}  // namespace

MemoryPath::MemoryPath(machine::Machine& machine, timing::Core& core, ir::Width addressWidth)
    : machine_(machine),
      core_(core),
      instructionCache_(core.instructionCache()),
      dataCache_(core.dataCache()),
      skipsSettled_(core.inlineTerms().accesses),
      addressLimit_(addressWidth == ir::Width::Bits32 ? uint64_t{1} << 32 : Memory::kAddressLimit),
      lineBits_(dataCache_ != nullptr ? dataCache_->lineBits : kUncachedLineBits),
      filter_(dataCache_ != nullptr ? dataCache_->filter
                                    : timing::allocateFilter(machine.memory, addressLimit_, lineBits_)),
      excess_(machine.memory.arrayNear<uint8_t>(kMeasuredBytes)),
      measuredLines_(machine.memory.arrayNear<uint32_t>(kMeasuredBytes >> lineBits_)) {}

void MemoryPath::fetchLines(const ir::Packet& packet) {
  const unsigned bits = instructionCache_->lineBits;
  // Nothing can be fetched from there: the packet only faults.
  if (raw(packet.pc) >= addressLimit_ || raw(packet.next()) > addressLimit_) return;
  for (uint64_t address = raw(packet.pc); address < raw(packet.next()); address = ((address >> bits) + 1) << bits) {
    if (instructionCache_->filter[address >> bits] == 0) fetchLine(GuestAddress{address});
  }
}

void MemoryPath::fetchLine(GuestAddress address) {
  core_.chargeFetch(address);
  instructionCache_->filter[raw(address) >> instructionCache_->lineBits] = instructionCache_->isSettled(address);
}

void MemoryPath::charge(GuestAddress address, uint8_t size, bool isStore) {
  uint8_t& settled = filter_[raw(address) >> lineBits_];
  if (settled != 0) return;
  core_.chargeAccess(address, size, isStore, false);
  if (!isSettled(address)) return;

  const uint64_t lineBytes = uint64_t{1} << lineBits_;
  const AddressRange reach{GuestAddress{alignDown(raw(address), lineBytes)}, lineBytes + machine::kWidestAccess - 1};
  settled = (machine_.memory.flagsAt(address) & machine::kSpecial) == 0 || machine_.isPlain(reach);
}

bool MemoryPath::isSettled(GuestAddress address) const {
  return skipsSettled_ && (dataCache_ == nullptr || dataCache_->isSettled(address));
}

void MemoryPath::markMixed(GuestAddress address) {
  const auto line = static_cast<uint32_t>(raw(address) >> lineBits_);
  const size_t part = line % measuredLines_.size();
  uint8_t& displaced = filter_[std::exchange(measuredLines_[part], line)];
  if (displaced == kMixedLine) displaced = 0;
  machine_.measureExcess(GuestAddress{uint64_t{line} << lineBits_},
                         excess_.subspan(part << lineBits_, size_t{1} << lineBits_));
  filter_[line] = kMixedLine;
}

bool MemoryPath::perform(machine::Access& access) {
  const uint8_t needed = permissionFor(access.isStore || access.atomic);
  const uint8_t flags = machine_.memory.flagsAt(access.address);
  const bool ordinaryPage = (flags & (needed | machine::kSpecial)) == needed;
  if (!ordinaryPage && machine_.deviceAt(access.address) != nullptr) {
    core_.chargeAccess(access.address, access.size, access.isStore, true);
  } else if ((flags & needed) != 0) {
    charge(access.address, access.size, access.isStore);
  }
  if (!ordinaryPage || (machine_.memory.flagsAt(access.address + sizeof access.value) & needed) == 0) {
    return machine_.perform(access);
  }

  uint8_t* bytes = machine_.memory.base() + raw(access.address);
  if (access.isStore) {
    std::memcpy(bytes, &access.value, access.size);
  } else {
    std::memcpy(&access.value, bytes, sizeof access.value);
    access.value = zeroExtend(access.value, access.size * 8U);
  }
  return true;
}

bool MemoryPath::admit(GuestAddress address, uint8_t size, bool writes, bool isStore) {
  const uint8_t first = machine_.memory.flagsAt(address);
  const uint8_t last = machine_.memory.flagsAt(address + (size - 1U));
  if ((first & last & permissionFor(writes)) == 0) return false;
  if ((first & machine::kSpecial) != 0 && !machine_.isPlain({address, size})) return false;
  charge(address, size, isStore);
  if (filter_[raw(address) >> lineBits_] == 0 && isSettled(address)) markMixed(address);
  return true;
}

void MemoryPath::takeChanges() {
  for (const AddressRange& range : machine_.changedRanges) {
    if (raw(range.base) >= addressLimit_ || range.size == 0) continue;
    const uint64_t last = raw(range.base) + std::min(range.size, addressLimit_ - raw(range.base)) - 1;
    // Writing only what is set leaves the filter's untouched pages unallocated.
    std::replace_if(filter_ + (raw(range.base) >> lineBits_), filter_ + (last >> lineBits_) + 1, std::identity(), 0);
  }
  machine_.changedRanges.clear();
}

}  // namespace stickler::engine
