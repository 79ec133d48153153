// One DMA channel.

#include "machine/cells.h"
#include "machine/system_devices.h"

namespace stickler::machine {
namespace {

class Dma : public Cells {
 public:
  Dma(const model::DeviceModel& model, Machine& machine)
      : Cells(model),
        model_(model),
        layout_(layoutOf<model::DmaLayout>(model_)),
        machine_(machine),
        wire_(machine.interrupts.connect(model.interrupt)) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    if (isPolled(offset) && busyReads_-- == 0 && !finish()) return std::nullopt;
    return Cells::read(offset, size);
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    // A transfer may not write to the channel's own registers.
    if (isMoving_) return false;
    Cells::write(offset, size, value);
    const bool starts = isSet(layout_.start);
    if (layout_.done && (starts || isAt(offset, layout_.done->offset))) set(*layout_.done, false);
    const bool succeeded = !starts || (start() && (model_.busyReads != 0 || finish()));
    drive();
    return succeeded;
  }

  bool isSteady(uint64_t offset) const override { return !isPolled(offset); }
  bool isStandIn(uint64_t /*offset*/) const override { return false; }

 private:
  static constexpr uint64_t kMaximumItems = 1U << 24;

  bool isPolled(uint64_t offset) const { return isBusy_ && layout_.done && isAt(offset, layout_.done->offset); }

  /// An address in memory moves on with each item, and that of a device's register stays.
  bool move(GuestAddress address, bool isStore) {
    const uint64_t step = machine_.deviceAt(address) != nullptr ? 0 : layout_.itemBytes;
    isMoving_ = true;
    bool succeeded = true;
    for (size_t index = 0; succeeded && index < items_.size(); ++index) {
      Access access{address + index * step, layout_.itemBytes, isStore, false, items_[index]};
      succeeded = machine_.transfer(access);
      items_[index] = access.value;
    }
    isMoving_ = false;
    return succeeded;
  }

  bool start() {
    set(layout_.start, false);
    const uint64_t count = held(layout_.count);
    if (count > kMaximumItems) return false;
    items_.resize(count);
    isBusy_ = true;
    busyReads_ = model_.busyReads;
    if (layout_.to) destination_ = GuestAddress{held(*layout_.to)};
    if (layout_.from) return move(GuestAddress{held(*layout_.from)}, false);
    for (uint64_t& item : items_) {
      const uint64_t value = model_.values.empty() ? produced_ + 1 : model_.values[produced_ % model_.values.size()];
      item = zeroExtend(value, 8U * layout_.itemBytes);
      ++produced_;
    }
    return true;
  }

  bool finish() {
    isBusy_ = false;
    Cells::write(layout_.count, sizeof(uint32_t), 0);
    if (layout_.done) set(*layout_.done, true);
    return !layout_.to || move(destination_, true);
  }

  void drive() const {
    const bool isHigh = layout_.done && isSet(*layout_.done) && (!layout_.enable || isSet(*layout_.enable));
    wire_.raiseFrom(isHigh ? machine_.state.cycles : kNever);
  }

  const model::DeviceModel model_;
  const model::DmaLayout& layout_;
  Machine& machine_;
  const InterruptLines::Wire wire_;
  /// What it has read and not yet written.
  std::vector<uint64_t> items_;
  GuestAddress destination_{};
  bool isBusy_ = false, isMoving_ = false;
  uint64_t busyReads_ = 0, produced_ = 0;
};

}  // namespace

std::shared_ptr<Device> makeDma(const model::DeviceModel& model, Machine& machine) {
  return std::make_shared<Dma>(model, machine);
}

}  // namespace stickler::machine
