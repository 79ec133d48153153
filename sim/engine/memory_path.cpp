#include "engine/memory_path.h"

#include <algorithm>
#include <cstring>

#include "support/bits.h"

namespace stickler::engine {
namespace {

using machine::Memory;

constexpr unsigned kUncachedLineBits = 5, kLeastMirroredLineBits = 4, kMostMirroredLineBits = 7;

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
      shadow_(machine, lineBits_),
      mayMirror_(dataCache_ != nullptr && keepsLinesUntilMiss() && lineBits_ >= kLeastMirroredLineBits &&
                 lineBits_ <= kMostMirroredLineBits) {}

void MemoryPath::reviewMirror() {
  if (!mayMirror_) return;
  const bool isWatched = machine_.hasWatches() || shadow_.bytes() != nullptr;
  if (!mirror_ && !isWatched) mirror_.emplace(machine_, *dataCache_, addressLimit_);
  if (isWatched || mirror_->bytes() == nullptr || mirror_->isOutgrown()) dropMirror();
}

void MemoryPath::dropMirror() {
  mayMirror_ = false;
  mirror_.reset();
}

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
  instructionCache_->filter[raw(address) >> instructionCache_->lineBits] = instructionCache_->settledAccesses(address);
}

void MemoryPath::charge(GuestAddress address, uint8_t size, bool isStore) {
  if (isSettled(address, isStore)) return;
  if (mirror_) mirror_->beforeAccess(address);
  chargeUnsettled(address, size, isStore);
  if (mirror_) mirror_->afterAccess(address);
}

void MemoryPath::chargeUnsettled(GuestAddress address, uint8_t size, bool isStore) {
  uint8_t& settled = filter_[raw(address) >> lineBits_];
  core_.chargeAccess(address, size, isStore, false);
  const uint8_t accesses = settledAccesses(address);
  if (accesses == 0) return;

  const uint8_t flags = machine_.memory.flagsAt(address);
  if ((flags & machine::kSpecial) == 0) {
    settled = accesses;
  } else if ((flags & machine::kMeasured) != 0) {
    settled = measuredEntry(address);
  } else if (shadow_.bytes() != nullptr) {
    const AddressRange page{GuestAddress{alignDown(raw(address), Memory::kPageSize)}, Memory::kPageSize};
    shadow_.addPage(page.base);
    measure(page);
  } else {
    settled = canBeInFilter(address) ? accesses : 0;
  }
}

bool MemoryPath::canBeInFilter(GuestAddress address) const {
  const uint64_t lineBytes = uint64_t{1} << lineBits_;
  return (machine_.memory.flagsAt(address) & machine::kSpecial) == 0 ||
         machine_.isPlain({GuestAddress{alignDown(raw(address), lineBytes)}, lineBytes + machine::kWidestAccess - 1});
}

bool MemoryPath::keepsLinesUntilMiss() const {
  return skipsSettled_ &&
         (dataCache_ == nullptr || dataCache_->model.replacement != model::Replacement::LeastRecentlyUsed);
}

uint8_t MemoryPath::settledAccesses(GuestAddress address) const {
  if (!skipsSettled_) return 0;
  return entryFor(dataCache_ == nullptr ? timing::kAllSettled : dataCache_->settledAccesses(address));
}

uint8_t MemoryPath::measuredEntry(GuestAddress address) const {
  const uint8_t accesses = settledAccesses(address);
  return accesses == 0 ? 0 : accesses | (shadow_.bytes()[raw(address)] & WatchShadow::kMixed);
}

// Generated code refills the lines of a measured page, so each must be in the filter exactly when it is settled.
void MemoryPath::measure(AddressRange lines) {
  shadow_.measure(lines);
  for (GuestAddress line = lines.base; line < lines.end(); line = line + (uint64_t{1} << lineBits_))
    filter_[raw(line) >> lineBits_] = measuredEntry(line);
}

void MemoryPath::chargeLines(AddressRange range, bool isStore) {
  const uint64_t lineBytes = uint64_t{1} << lineBits_;
  for (uint64_t done = 0; done < range.size && raw(range.base + done) < addressLimit_;) {
    const GuestAddress address = range.base + done;
    const uint64_t size = std::min(range.size - done, lineBytes - raw(address) % lineBytes);
    const uint8_t flags = machine_.memory.flagsAt(address);
    if ((flags & permissionFor(isStore)) != 0 &&
        ((flags & machine::kSpecial) == 0 || machine_.deviceAt(address) == nullptr)) {
      charge(address, static_cast<uint8_t>(std::min<uint64_t>(size, UINT8_MAX)), isStore);
    }
    done += size;
  }
}

bool MemoryPath::isPlain(AddressRange range, bool isStore) const {
  return machine_.memory.allows(range, permissionFor(isStore)) && raw(range.end()) <= addressLimit_ &&
         (!machine_.hasDevicesOrWatches() || machine_.isPlain(range));
}

bool MemoryPath::admitLine(GuestAddress address, bool isStore) {
  const uint64_t lineBytes = uint64_t{1} << lineBits_;
  if (!isPlain({GuestAddress{alignDown(raw(address), lineBytes)}, lineBytes}, isStore)) return false;
  charge(address, 1, isStore);
  return true;
}

bool MemoryPath::perform(machine::Access& access, bool lineIsCharged) {
  const uint8_t needed = permissionFor(access.isStore || access.atomic);
  const uint8_t flags = machine_.memory.flagsAt(access.address);
  const bool ordinaryPage = (flags & (needed | machine::kSpecial)) == needed;
  if (!ordinaryPage && machine_.deviceAt(access.address) != nullptr) {
    core_.chargeAccess(access.address, access.size, access.isStore, true);
  } else if ((flags & needed) != 0 && !lineIsCharged) {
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
  return true;
}

void MemoryPath::unsettle(uint32_t line) {
  if (dataCache_ != nullptr) return dataCache_->unsettle(line);
  filter_[line] = 0;
}

void MemoryPath::takeChanges() {
  if (machine_.hasWatches()) shadow_.reserve();
  const uint64_t lineBytes = uint64_t{1} << lineBits_;
  for (const AddressRange& range : machine_.changedRanges) {
    if (raw(range.base) >= addressLimit_ || range.size == 0) continue;
    const uint64_t end = alignUp(raw(range.base) + std::min(range.size, addressLimit_ - raw(range.base)), lineBytes);
    for (uint64_t first = alignDown(raw(range.base), lineBytes); first < end;) {
      const uint64_t next = std::min(end, alignUp(first + 1, Memory::kPageSize));
      if ((machine_.memory.flagsAt(GuestAddress{first}) & machine::kMeasured) != 0) {
        measure({GuestAddress{first}, next - first});
      } else {
        // Writing only what is set leaves the filter's untouched pages unallocated.
        for (uint64_t line = first >> lineBits_; line < next >> lineBits_; ++line) {
          if (filter_[line] != 0) unsettle(static_cast<uint32_t>(line));
        }
      }
      first = next;
    }
  }
  machine_.changedRanges.clear();
  if (mirror_) mirror_->copyAll();
}

}  // namespace stickler::engine
