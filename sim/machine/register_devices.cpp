#include "machine/register_devices.h"

#include <unordered_map>

#include "machine/devices.h"
#include "support/bits.h"

namespace stickler::machine {
namespace {

constexpr uint64_t kWordBytes = sizeof(uint64_t);

/// The bytes from `offset` on of a row of registers, which `valueOf` gives by index.
template <typename Values>
uint64_t gather(uint64_t offset, uint8_t size, uint64_t width, Values valueOf) {
  uint64_t result = 0;
  for (uint64_t done = 0; done < size; done += width - (offset + done) % width) {
    const uint64_t at = offset + done;
    result |= zeroExtend(valueOf(at / width), width * 8) >> (at % width * 8) << (done * 8);
  }
  return zeroExtend(result, size * 8U);
}

/// Registers that hold what was written. Only those that were take any room.
class Cells : public Device {
 public:
  explicit Cells(const model::DeviceModel& model)
      : Device(model.name), resetWord_(gather(0, kWordBytes, model.width, [&](uint64_t) { return model.value; })) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override { return peek(offset, size); }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    uint64_t& word = words_.try_emplace(offset / kWordBytes, resetWord_).first->second;
    word = writePart(word, offset, size, value);
    const uint64_t fitted = kWordBytes - offset % kWordBytes;
    return size <= fitted || Cells::write(offset + fitted, size - fitted, value >> (fitted * 8));
  }

  bool isSteady(uint64_t /*offset*/) const override { return true; }

 protected:
  uint64_t peek(uint64_t offset, uint8_t size) const {
    return gather(offset, size, kWordBytes, [this](uint64_t index) {
      const auto found = words_.find(index);
      return found == words_.end() ? resetWord_ : found->second;
    });
  }

 private:
  const uint64_t resetWord_;
  std::unordered_map<uint64_t, uint64_t> words_;
};

class ReadToClear : public Cells {
 public:
  explicit ReadToClear(const model::DeviceModel& model) : Cells(model), width_(model.width) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t value = peek(offset, size);
    write(offset, size, 0);
    return value;
  }

  bool isSteady(uint64_t offset) const override { return peek(offset, width_) == 0; }

 private:
  const uint8_t width_;
};

/// Its registers show consecutive values of an endless progression, and each read slides them on by one.
class Window : public Device {
 public:
  explicit Window(const model::DeviceModel& model)
      : Device(model.name), first_(model.value), step_(model.step), width_(model.width) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t first = std::exchange(first_, first_ + step_);
    return gather(offset, size, width_, [&](uint64_t index) { return first + index * step_; });
  }

  bool write(uint64_t offset, uint8_t /*size*/, uint64_t value) override {
    first_ = value - offset / width_ * step_;
    return true;
  }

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
      : Cells(model), model_(model), armed_((model.value & model.readyBits) != 0) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    const uint64_t bits = offset < model_.width ? readPart(model_.readyBits, offset, size) : 0;
    const bool ready = armed_ && busyReads_ == 0;
    if (bits != 0 && busyReads_ != 0) --busyReads_;
    return (peek(offset, size) & ~bits) | (ready ? bits : 0);
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    Cells::write(offset, size, value);
    if (!model_.trigger) command(peek(0, model_.width));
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

/// Passes accesses on to the device beneath it, and tells a status register about the writes.
class Trigger : public Device {
 public:
  Trigger(std::shared_ptr<Ready> status, std::shared_ptr<Device> beneath, uint64_t start)
      : Device(beneath->name()), status_(std::move(status)), beneath_(std::move(beneath)), start_(start) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override { return beneath_->read(start_ + offset, size); }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    written_ = writePart(written_, offset, size, value);
    status_->command(written_);
    return beneath_->write(start_ + offset, size, value);
  }

  bool dependsOnTime(uint64_t offset) const override { return beneath_->dependsOnTime(start_ + offset); }
  bool isSteady(uint64_t offset) const override { return beneath_->isSteady(start_ + offset); }

 private:
  const std::shared_ptr<Ready> status_;
  const std::shared_ptr<Device> beneath_;
  const uint64_t start_;
  uint64_t written_ = 0;
};

}  // namespace

std::shared_ptr<Device> makeCells(const model::DeviceModel& model) { return std::make_shared<Cells>(model); }
std::shared_ptr<Device> makeReadToClear(const model::DeviceModel& model) {
  return std::make_shared<ReadToClear>(model);
}
std::shared_ptr<Device> makeWindow(const model::DeviceModel& model) { return std::make_shared<Window>(model); }
std::shared_ptr<Device> makeSequence(const model::DeviceModel& model) { return std::make_shared<Sequence>(model); }

std::shared_ptr<Device> makeReady(const model::DeviceModel& model, Machine& machine) {
  auto status = std::make_shared<Ready>(model);
  if (model.trigger) {
    const AddressRange range{*model.trigger, model.width};
    const Machine::Attachment* found = machine.deviceAt(range.base);
    const Machine::Attachment beneath =
        found != nullptr ? *found : Machine::Attachment{range, makeCells({.name = model.name})};
    machine.attach(range, std::make_shared<Trigger>(status, beneath.device, range.base - beneath.range.base));
  }
  return status;
}

}  // namespace stickler::machine
