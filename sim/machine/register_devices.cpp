#include "machine/register_devices.h"

#include <bit>

#include "machine/cells.h"
#include "machine/devices.h"
#include "model/peripherals.h"
#include "support/bits.h"

namespace stickler::machine {
namespace {

class ReadToClear : public Cells {
 public:
  explicit ReadToClear(const model::DeviceModel& model) : Cells(model), width_(model.width) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t value = held(offset, size);
    write(offset, size, 0);
    return value;
  }

  bool isSteady(uint64_t offset) const override { return held(offset, width_) == 0; }

 private:
  const uint8_t width_;
};

/// Its registers show consecutive values of an endless progression, and each read slides them on by one.
class Window : public Device {
 public:
  explicit Window(const model::DeviceModel& model)
      : Device(model.name), first_(model.value.value_or(0)), step_(model.step), width_(model.width) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t first = std::exchange(first_, first_ + step_);
    return gather(offset, size, width_, [&](uint64_t index) { return first + index * step_; });
  }

  bool write(uint64_t offset, uint8_t /*size*/, uint64_t value) override {
    first_ = value - offset / width_ * step_;
    return true;
  }

  bool isStandIn(uint64_t /*offset*/) const override { return true; }

 private:
  uint64_t first_;
  const uint64_t step_;
  const uint8_t width_;
};

class Sequence : public Device {
 public:
  explicit Sequence(const model::DeviceModel& model) : Device(model.name), model_(model) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t value = model_.values[next_];
    if (!isSteady(offset)) next_ = (next_ + 1) % model_.values.size();
    return gather(offset, size, model_.width, [value](uint64_t) { return value; });
  }

  bool write(uint64_t /*offset*/, uint8_t /*size*/, uint64_t /*value*/) override { return true; }
  bool isSteady(uint64_t /*offset*/) const override { return !model_.repeats && next_ + 1 == model_.values.size(); }

 private:
  const model::DeviceModel model_;
  size_t next_ = 0;
};

/// A status register whose ready bits go off at a command, and come on some reads later.
class Ready : public Cells {
 public:
  explicit Ready(const model::DeviceModel& model)
      : Cells(model), model_(model), armed_((model.value.value_or(0) & model.bits) != 0) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t bits = offset < model_.width ? readPart(model_.bits, offset, size) : 0;
    const bool ready = armed_ && busyReads_ == 0;
    if (bits != 0 && busyReads_ != 0) --busyReads_;
    return (held(offset, size) & ~bits) | (ready ? bits : 0);
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    Cells::write(offset, size, value);
    if (!model_.trigger) command(held(0, model_.width));
    return true;
  }

  bool isSteady(uint64_t /*offset*/) const override { return busyReads_ == 0; }

  void command(uint64_t value) {
    armed_ = (value & model_.triggerBits) == model_.triggerBits;
    busyReads_ = armed_ ? model_.busyReads : 0;
  }

 private:
  const model::DeviceModel model_;
  bool armed_;
  uint64_t busyReads_ = 0;
};

/// Lies on top of one register of another device, and passes accesses on to it.
class Layer : public Device {
 public:
  /// Where there is no device yet, it lies on a plain register with this name.
  static Machine::Attachment beneath(const Machine& machine, AddressRange range, const std::string& name) {
    const Machine::Attachment* found = machine.deviceAt(range.base);
    return found != nullptr ? *found : Machine::Attachment{range, makeCells({.name = name, .range = range}, machine)};
  }

  Layer(const Machine::Attachment& beneath, GuestAddress base)
      : Device(beneath.device->name()), beneath_(beneath.device), start_(base - beneath.range.base) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override { return beneath_->read(start_ + offset, size); }
  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    return beneath_->write(start_ + offset, size, value);
  }
  std::optional<uint64_t> peek(uint64_t offset, uint8_t size) const override {
    return beneath_->peek(start_ + offset, size);
  }

  bool dependsOnTime(uint64_t offset) const override { return beneath_->dependsOnTime(start_ + offset); }
  bool isSteady(uint64_t offset) const override { return beneath_->isSteady(start_ + offset); }
  bool isStandIn(uint64_t offset) const override { return beneath_->isStandIn(start_ + offset); }

 private:
  const std::shared_ptr<Device> beneath_;
  const uint64_t start_;
};

class WriteListener : public Layer {
 public:
  WriteListener(const Machine::Attachment& beneath, GuestAddress base, std::function<void(uint64_t)> listener)
      : Layer(beneath, base), listener_(std::move(listener)) {}

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    written_ = writePart(written_, offset, size, value);
    listener_(written_);
    return Layer::write(offset, size, value);
  }

 private:
  const std::function<void(uint64_t)> listener_;
  uint64_t written_ = 0;
};

/// Some bits of a register, which the hardware drives.
class StatusBits : public Layer {
 public:
  StatusBits(const model::DeviceModel& model, const Machine& machine)
      : Layer(beneath(machine, model.range, model.name), model.range.base), model_(model), machine_(machine) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const std::optional<uint64_t> held = Layer::read(offset, size);
    const uint64_t bits = readPart(model_.bits, offset, size);
    if (!held || bits == 0) return held;
    if (std::exchange(writesSeen_, machine_.deviceWrites) != machine_.deviceWrites) busyReads_ = model_.busyReads;
    const uint64_t all = model_.peripheral ? derived() : model_.values[reads_ % model_.values.size()];
    const uint64_t driven = readPart(all, offset, size) & bits;
    if (busyReads_ != 0) {
      --busyReads_;
      // A read-modify-write may have stored a ready bit.
      return *held & ~driven;
    }
    ++reads_;
    return (*held & ~bits) | driven;
  }

  bool isSteady(uint64_t offset) const override {
    const uint64_t busyReads = writesSeen_ == machine_.deviceWrites ? busyReads_ : model_.busyReads;
    return busyReads == 0 && model_.values.size() <= 1 && Layer::isSteady(offset);
  }

 private:
  uint64_t derived() const {
    const auto& source = layoutOf<model::StatusSource>(model_);
    const Machine::Attachment* attached = machine_.deviceAt(source.address);
    uint64_t value = 0;
    if (attached != nullptr)
      value = attached->device->peek(source.address - attached->range.base, model_.width).value_or(0);
    value = ((source.inverts ? ~value : value) & source.bits) >> std::countr_zero(source.bits);
    if (source.decodes) value = value < 64 ? uint64_t{1} << value : 0;
    return value << std::countr_zero(model_.bits);
  }

  const model::DeviceModel model_;
  const Machine& machine_;
  uint64_t writesSeen_ = UINT64_MAX;
  uint64_t busyReads_ = 0;
  uint64_t reads_ = 0;
};

}  // namespace

std::shared_ptr<Device> makeCells(const model::DeviceModel& model, const Machine& machine) {
  return std::make_shared<Cells>(model, model.value ? nullptr : machine.model.board.registers.get());
}

std::shared_ptr<Device> makeReadToClear(const model::DeviceModel& model) {
  return std::make_shared<ReadToClear>(model);
}
std::shared_ptr<Device> makeWindow(const model::DeviceModel& model) { return std::make_shared<Window>(model); }
std::shared_ptr<Device> makeSequence(const model::DeviceModel& model) { return std::make_shared<Sequence>(model); }

std::shared_ptr<Device> makeReady(const model::DeviceModel& model, Machine& machine) {
  auto status = std::make_shared<Ready>(model);
  if (model.trigger)
    listenToWrites(machine, {*model.trigger, model.width}, model.name,
                   [status](uint64_t value) { status->command(value); });
  return status;
}

std::shared_ptr<Device> makeStatus(const model::DeviceModel& model, const Machine& machine) {
  return std::make_shared<StatusBits>(model, machine);
}

void listenToWrites(Machine& machine, AddressRange range, const std::string& name,
                    std::function<void(uint64_t)> listener) {
  machine.place(range,
                std::make_shared<WriteListener>(Layer::beneath(machine, range, name), range.base, std::move(listener)));
}

}  // namespace stickler::machine
