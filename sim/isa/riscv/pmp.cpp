#include "isa/riscv/pmp.h"

#include <algorithm>
#include <bit>

#include "isa/riscv/lifter.h"

namespace stickler::isa::riscv {
namespace {

using machine::Memory;

// The fields of an entry's configuration.
constexpr uint8_t kRead = 1, kWrite = 2, kExecute = 4, kMatching = 3 << 3, kLocked = 0x80;
constexpr uint8_t kTopOfRange = 1 << 3, kFourBytes = 2 << 3, kPowerOfTwo = 3 << 3;

/// Not zero in user mode, once PMP is in use. Both modes share translated code, which tests this.
constexpr ir::Register kUserModeSlot{2 * kRegisters + 3};

void append(std::vector<AddressRange>& ranges, AddressRange range) {
  if (!ranges.empty() && ranges.back().end() == range.base) {
    ranges.back().size += range.size;
  } else {
    ranges.push_back(range);
  }
}

bool touches(const std::vector<AddressRange>& ranges, AddressRange range) {
  return std::ranges::any_of(ranges, [&](AddressRange each) { return each.overlaps(range); });
}

}  // namespace

uint64_t Pmp::config(unsigned number) const {
  uint64_t value = 0;
  for (unsigned byte = 0; byte < profile_.xlen() / 8; ++byte)
    value |= uint64_t{entries_.at(4 * number + byte).config} << 8 * byte;
  return value;
}

void Pmp::setConfig(unsigned number, uint64_t value) {
  for (unsigned byte = 0; byte < profile_.xlen() / 8; ++byte) {
    uint8_t& config = entries_.at(4 * number + byte).config;
    if ((config & kLocked) != 0) continue;
    config = bitField(value, 8 * byte, 8) & (kRead | kWrite | kExecute | kMatching | kLocked);
    // Writable and not readable is reserved.
    if ((config & kRead) == 0) config &= ~kWrite;
  }
  noteChange();
}

void Pmp::setAddress(unsigned number, uint64_t value) {
  const uint8_t next = number + 1 < kEntries ? entries_.at(number + 1).config : 0;
  if ((entries_.at(number).config & kLocked) != 0 || (next & (kLocked | kMatching)) == (kLocked | kTopOfRange)) return;
  entries_.at(number).address = zeroExtend(value, profile_.is64() ? 54 : 32);
  noteChange();
}

AddressRange Pmp::rangeOf(unsigned index) const {
  const uint64_t address = entries_[index].address, previous = index == 0 ? 0 : entries_[index - 1].address;
  switch (entries_[index].config & kMatching) {
    case kTopOfRange: return {GuestAddress{previous << 2}, address > previous ? (address - previous) << 2 : 0};
    case kFourBytes: return {GuestAddress{address << 2}, 4};
    case kPowerOfTwo: {
      const uint64_t size = uint64_t{8} << std::countr_one(address);
      return {GuestAddress{alignDown(address << 2, size)}, size};
    }
    default: return {};
  }
}

/// The first entry that matches any of the bytes decides, and it must match them all.
bool Pmp::allows(AddressRange range, uint8_t rights, bool isUser) const {
  for (const Entry& entry : entries_) {
    if (!entry.range.overlaps(range)) continue;
    const bool binds = isUser || (entry.config & kLocked) != 0;
    return entry.range.contains(range.base) && entry.range.contains(range.end() - 1) &&
           (!binds || (entry.config & rights) == rights);
  }
  return !isUser;
}

Pmp::Ranges Pmp::forbidden(uint8_t right, bool isUser) const {
  const GuestAddress limit{Memory::kAddressLimit};
  std::vector<GuestAddress> edges{GuestAddress{}, limit};
  for (const Entry& entry : entries_)
    edges.insert(edges.end(), {std::min(entry.range.base, limit), std::min(entry.range.end(), limit)});
  std::ranges::sort(edges);
  Ranges ranges;
  for (size_t index = 1; index < edges.size(); ++index) {
    const AddressRange range{edges[index - 1], edges[index] - edges[index - 1]};
    if (range.size != 0 && !allows(range, right, isUser)) append(ranges, range);
  }
  return ranges;
}

void Pmp::findPages() {
  const uint64_t limit = profile_.is64() ? Memory::kAddressLimit : uint64_t{1} << 32;
  for (GuestAddress page{}; raw(page) < limit; page = page + Memory::kPageSize) {
    const uint8_t flags = machine_.memory.flagsAt(page);
    if ((flags & machine::kReadable) != 0) append(readable_, {page, Memory::kPageSize});
    if ((flags & machine::kWritable) != 0) append(writable_, {page, Memory::kPageSize});
  }
}

void Pmp::enforce(bool isUser) {
  Ranges unfetchable = forbidden(kExecute, isUser);
  if (unfetchable != unfetchable_[isUser]) machine_.invalidateCode();
  unfetchable_[isUser] = std::move(unfetchable);

  // Only what some mode may not touch leaves the fast path.
  for (const auto& [right, pages] : {std::pair(kRead, &readable_), std::pair(kWrite, &writable_)}) {
    for (const AddressRange range : forbidden(right, isUser)) {
      if (readable_.empty()) findPages();
      for (const AddressRange mapped : *pages) {
        const GuestAddress start = std::max(range.base, mapped.base);
        if (range.overlaps(mapped)) machine_.guard({start, std::min(range.end(), mapped.end()) - start});
      }
    }
  }
}

void Pmp::noteChange() {
  for (unsigned index = 0; index < kEntries; ++index) entries_[index].range = rangeOf(index);
  isInUse_ = isStale_ = true;
  machine_.permits = [this](const machine::Access& access) {
    const uint8_t rights = access.atomic ? kRead | kWrite : access.isStore ? kWrite : kRead;
    return allows({access.address, access.size}, rights, accessesAsUser_);
  };
  enforce(false);
  setMode(runsAsUser_, accessesAsUser_);
}

void Pmp::setMode(bool runsAsUser, bool accessesAsUser) {
  runsAsUser_ = runsAsUser;
  accessesAsUser_ = accessesAsUser;
  if (!isInUse_) return;
  machine_.state[kUserModeSlot] = runsAsUser ? 1 : 0;
  if (accessesAsUser && std::exchange(isStale_, false)) enforce(true);
}

void Pmp::guardFetch(Lifter& lift) const {
  const AddressRange range{lift.pc, lift.encoding.size()};
  const bool inMachineMode = touches(unfetchable_[0], range);
  if (!inMachineMode && !touches(unfetchable_[1], range)) return;
  lift.trapIf(inMachineMode ? lift.constant(1) : lift.read(kUserModeSlot), ir::TrapCause::FetchFault,
              lift.constant(raw(lift.pc)), "PMP forbids");
}

void Pmp::reset() {
  entries_ = {};
  unfetchable_ = {};
  isInUse_ = isStale_ = false;
  machine_.permits = nullptr;
}

}  // namespace stickler::isa::riscv
