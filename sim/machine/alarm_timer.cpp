// The timer of most microcontrollers: a count, and 32-bit compare registers that set a flag when it equals them.

#include <algorithm>

#include "machine/cells.h"
#include "machine/system_devices.h"

namespace stickler::machine {
namespace {

class AlarmTimer : public Cells {
 public:
  AlarmTimer(const model::DeviceModel& model, Machine& machine)
      : Cells(model),
        layout_(layoutOf<model::AlarmTimerLayout>(model)),
        state_(machine.state),
        divider_(model.divider),
        countedTo_(state_.cycles) {
    for (unsigned alarm = 0; alarm < layout_.compares.size(); ++alarm)
      wires_.push_back(model.interrupt ? machine.interrupts.connect(*model.interrupt + alarm) : InterruptLines::Wire());
  }

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    catchUp();
    return gather(offset, size, sizeof(uint32_t), [this](uint64_t index) { return valueAt(index * sizeof(uint32_t)); });
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    catchUp();
    const uint64_t byte = offset % sizeof(uint32_t), start = offset - byte, fitted = sizeof(uint32_t) - byte;
    const auto bytes = static_cast<uint8_t>(std::min<uint64_t>(size, fitted));
    if (isAt(offset, layout_.flags)) {
      flags_ &= ~writePart(0, byte, bytes, layout_.zeroClearsFlag ? ~value : value);
    } else if (isAt(offset, layout_.armed)) {
      armed_ &= ~writePart(0, byte, bytes, value);
    } else if (isCount(offset)) {
      count_ = writePart(count_, byte + (isAmong(offset, layout_.highCounts) ? sizeof(uint32_t) : 0), bytes, value);
    } else {
      Cells::write(offset, bytes, value);
      for (unsigned alarm = 0; alarm < wires_.size(); ++alarm)
        armed_ |= (layout_.compares[alarm] == start ? 1U : 0U) << alarm;
    }
    drive();
    return size <= fitted || write(offset + fitted, size - fitted, value >> (fitted * 8));
  }

  /// Through an alias, a write still clears just the flags that it names.
  bool modify(uint64_t offset, uint8_t size, model::BitOperation operation, uint64_t bits) override {
    if (isAt(offset, layout_.armed) || (isAt(offset, layout_.flags) && !layout_.zeroClearsFlag))
      return write(offset, size, bits);
    return write(offset, size, applyBits(operation, *read(offset, size), bits));
  }

  /// The compare registers count too, as programs set them from the count.
  bool dependsOnTime(uint64_t offset) const override {
    return isCount(offset) || isFlags(offset) || isAmong(offset, layout_.compares);
  }
  bool isSteady(uint64_t offset) const override {
    return !isRunning() || (!isCount(offset) && (!isFlags(offset) || armedAlarms() == 0));
  }
  bool isStandIn(uint64_t offset) const override { return !dependsOnTime(offset); }

 private:
  static bool isAmong(uint64_t offset, const std::vector<uint64_t>& registers) {
    return std::ranges::any_of(registers, [offset](uint64_t start) { return isAt(offset, start); });
  }
  bool isCount(uint64_t offset) const { return isAmong(offset, layout_.counts) || isAmong(offset, layout_.highCounts); }
  bool isFlags(uint64_t offset) const {
    return isAt(offset, layout_.flags) || isAt(offset, layout_.armed) || isAt(offset, layout_.status);
  }

  bool isRunning() const { return !layout_.run || isSet(*layout_.run); }
  uint64_t divider() const { return layout_.undivided && isSet(*layout_.undivided) ? 1 : divider_; }
  uint64_t armedAlarms() const { return layout_.armed ? armed_ : lowMask(wires_.size()); }
  uint64_t enabledAlarms() const {
    return layout_.enable ? held(layout_.enable->offset) >> layout_.enable->bit : UINT64_MAX;
  }
  uint64_t raisedAlarms() const { return (flags_ & enabledAlarms()) | (layout_.force ? held(*layout_.force) : 0); }

  uint64_t valueAt(uint64_t offset) const {
    if (isCount(offset)) return isAmong(offset, layout_.counts) ? count_ : count_ >> 32;
    if (offset == layout_.flags) return flags_;
    if (offset == layout_.armed) return armed_;
    return offset == layout_.status ? raisedAlarms() : held(offset);
  }

  bool reloads() const { return layout_.reload && isSet(*layout_.reload); }

  /// Until the count next becomes equal to the compare register.
  uint64_t ticksTo(unsigned alarm) const {
    const uint64_t compare = held(layout_.compares[alarm]), distance = zeroExtend(compare - count_, 32);
    return distance != 0 ? distance : (reloads() ? compare : UINT32_MAX) + 1;
  }

  void catchUp() {
    const uint64_t ticks = isRunning() ? (state_.cycles - countedTo_) / divider() : 0;
    countedTo_ = isRunning() ? countedTo_ + ticks * divider() : state_.cycles;
    uint64_t fired = 0;
    for (unsigned alarm = 0; alarm < wires_.size(); ++alarm) fired |= (ticks >= ticksTo(alarm) ? 1U : 0U) << alarm;
    flags_ |= fired & armedAlarms();
    armed_ &= ~fired;
    const uint64_t top = reloads() ? held(layout_.compares.front()) : 0, toTop = zeroExtend(top - count_, 32);
    count_ = reloads() && ticks > toTop ? (ticks - toTop - 1) % (top + 1) : count_ + ticks;
  }

  void drive() const {
    for (unsigned alarm = 0; alarm < wires_.size(); ++alarm) {
      const bool willFire = isRunning() && bitField(armedAlarms() & enabledAlarms(), alarm, 1) != 0;
      wires_[alarm].raiseFrom(bitField(raisedAlarms(), alarm, 1) != 0 ? state_.cycles
                              : willFire ? countedTo_ + std::min(ticksTo(alarm) * divider(), model::kMaximumCycles)
                                         : kNever);
    }
  }

  const model::AlarmTimerLayout layout_;
  const CpuState& state_;
  const uint64_t divider_;
  std::vector<InterruptLines::Wire> wires_;
  /// The cycle up to which the three below have been updated.
  Cycles countedTo_;
  uint64_t count_ = 0, flags_ = 0, armed_ = 0;
};

}  // namespace

std::shared_ptr<Device> makeAlarmTimer(const model::DeviceModel& model, Machine& machine) {
  return std::make_shared<AlarmTimer>(model, machine);
}

}  // namespace stickler::machine
