#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "machine/cpu_state.h"
#include "machine/device.h"
#include "machine/interrupts.h"
#include "machine/memory.h"
#include "machine/observer.h"
#include "model/model.h"

namespace stickler::machine {

/// The hardware around a hart: its state, memory, devices and interrupt lines.
class Machine {
 public:
  explicit Machine(model::Model hardware);

  const model::Model model;
  Memory memory;
  CpuState& state;
  InterruptLines interrupts;
  /// What the `time` CSR reads. A board's timer replaces it.
  std::function<uint64_t()> time = [this] { return raw(state.cycles); };

  /// A device hides any memory, and any device attached earlier, in its range.
  void attach(AddressRange range, std::shared_ptr<Device> device);
  struct Attachment {
    AddressRange range;
    std::shared_ptr<Device> device;
  };
  const Attachment* deviceAt(GuestAddress address) const;

  /// Accesses that touch a watched range reach Observer::onAccess. Watches may overlap; unwatch takes back one of them.
  void watch(AddressRange range);
  void unwatch(AddressRange range);
  bool isWatched(AddressRange range) const;
  /// No device or watch touches the range.
  bool isPlain(AddressRange range) const;
  /// For each address from this one on, how many bytes a widest access there must shed to be plain.
  void measureExcess(GuestAddress first, std::span<uint8_t> excess) const;
  bool hasWatches() const { return everWatched_; }
  bool hasDevicesOrWatches() const { return !devices_.empty() || everWatched_; }

  /// Does a guest's load or store, on memory or a device, without timing or observation. False means a fault.
  bool perform(Access& access);

  /// Never null. The observer must outlive its use.
  Observer& observer() const { return *observer_; }
  void setObserver(Observer* observer);

  /// The engine returns once the running packet has retired.
  void requestStop() { requests |= kStop; }
  /// The program has ended with this status.
  void exit(int status);
  std::optional<int> exitStatus() const { return exitStatus_; }
  /// Code in memory has changed, or an observer's interests have. It takes effect after the running packet.
  void invalidateCode() { requests |= kInvalidateCode; }

  /// What the engine must attend to after the running packet.
  enum Request : uint8_t { kStop = 1, kInvalidateCode = 2, kMemoryChanged = 4 };
  uint8_t requests = 0;
  /// Ranges whose devices or watches have changed, for the engine to take when it sees kMemoryChanged.
  std::vector<AddressRange> changedRanges;

 private:
  void noteChange(AddressRange range);

  std::vector<Attachment> devices_;
  /// How many watches cover the bytes from each key up to the next.
  std::map<GuestAddress, uint32_t> watchDepths_;
  bool everWatched_ = false;
  Observer deafObserver_;
  Observer* observer_ = &deafObserver_;
  std::optional<int> exitStatus_;
};

}  // namespace stickler::machine
