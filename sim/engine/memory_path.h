#pragma once

#include <optional>

#include "engine/filter_mirror.h"
#include "engine/watch_shadow.h"
#include "timing/core.h"

namespace stickler::engine {

/// Leads fetches and accesses through the timing model, and keeps the filters that let generated code skip it.
///
/// A byte in the data filter says which accesses to its line would leave the timing model as it is, and a positive
/// one that the line holds no device and no watch either. So one test serves the cache and the observer, and watching
/// changes no counter. For a negative one, the shadow tells.
class MemoryPath {
 public:
  MemoryPath(machine::Machine& machine, timing::Core& core, ir::Width addressWidth);

  void fetch(const ir::Packet& packet) {
    if (instructionCache_ == nullptr) return;
    const uint64_t line = raw(packet.pc) >> instructionCache_->lineBits;
    const bool hasOneLine = line == (raw(packet.next()) - 1) >> instructionCache_->lineBits;
    if (!hasOneLine || raw(packet.pc) >= addressLimit_ || instructionCache_->filter[line] == 0) fetchLines(packet);
  }
  void fetchLine(GuestAddress address);

  /// Times and performs an access. False means a fault. With `lineIsCharged`, only a device takes any time.
  bool perform(machine::Access& access, bool lineIsCharged = false);
  /// Times a wide access, as one to each line of the range that is memory which the guest may use in this way.
  void chargeLines(AddressRange range, bool isStore);
  /// The guest may use the range in this way, and it holds no device and no watch.
  bool isPlain(AddressRange range, bool isStore) const;
  /// As `admit`, for all of the address's line.
  bool admitLine(GuestAddress address, bool isStore);
  /// Times an access that generated code will go on to perform. False, with nothing changed, if it would fault or
  /// needs more than memory.
  bool admit(GuestAddress address, uint8_t size, bool writes, bool isStore);

  /// The address's line holds no device and no watch, and no access from it reaches one.
  bool canBeInFilter(GuestAddress address) const;
  /// Any access puts such a line in the filter, and only a miss takes another out.
  bool keepsLinesUntilMiss() const;

  /// Makes the mirror if it may pay, or drops it for good if it no longer does. Generated code must not be running.
  void reviewMirror();
  void dropMirror();
  /// Null if there is none.
  const FilterMirror* mirror() const { return mirror_ ? &*mirror_ : nullptr; }

  /// Brings the filter and the shadow up to date with Machine::changedRanges.
  void takeChanges();

  /// Whether generated code must test the data filter at all.
  bool filtersData() const { return dataCache_ != nullptr || !skipsSettled_ || machine_.hasDevicesOrWatches(); }
  const uint8_t* dataFilter() const { return filter_; }
  const WatchShadow& shadow() const { return shadow_; }
  /// For an address in RAM.
  bool isSettled(GuestAddress address, bool isStore) const {
    return (filter_[raw(address) >> lineBits_] & (isStore ? timing::kStoresSettled : timing::kLoadsSettled)) != 0;
  }
  /// For an address that has just been accessed.
  bool isInPlainLine(GuestAddress address) const { return static_cast<int8_t>(filter_[raw(address) >> lineBits_]) > 0; }
  /// What the data filter holds for a plain line in which these accesses are settled. For loads alone that is the
  /// line's bits, so generated code can shift an address and test its line with one register.
  uint8_t entryFor(uint8_t accesses) const { return accesses & (timing::kStoresSettled | lineBits_); }
  unsigned dataLineBits() const { return lineBits_; }
  /// RAM lies below this address.
  uint64_t addressLimit() const { return addressLimit_; }

 private:
  void fetchLines(const ir::Packet& packet);
  void charge(GuestAddress address, uint8_t size, bool isStore);
  void chargeUnsettled(GuestAddress address, uint8_t size, bool isStore);
  uint8_t settledAccesses(GuestAddress address) const;
  uint8_t measuredEntry(GuestAddress address) const;
  void measure(AddressRange lines);
  void unsettle(uint32_t line);

  machine::Machine& machine_;
  timing::Core& core_;
  timing::Cache* const instructionCache_;
  timing::Cache* const dataCache_;
  const bool skipsSettled_;
  const uint64_t addressLimit_;
  const unsigned lineBits_;
  uint8_t* const filter_;
  WatchShadow shadow_;
  std::optional<FilterMirror> mirror_;
  bool mayMirror_;
};

}  // namespace stickler::engine
