#include "machine/devices.h"

#include "machine/controllers.h"
#include "machine/register_devices.h"
#include "machine/serial_devices.h"
#include "machine/system_devices.h"
#include "support/bits.h"

namespace stickler::machine {
namespace {

/// Another name for a range of memory or devices.
class Alias : public Device {
 public:
  Alias(const model::DeviceModel& model, Machine& machine)
      : Device(model.name), machine_(machine), target_(model.aliasOf), operation_(model.aliasWrite) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    Access access{target_ + offset, size};
    return forward([&] { return machine_.transfer(access); }) ? std::optional(access.value) : std::nullopt;
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    if (operation_ != model::BitOperation::Write) {
      if (const Machine::Attachment* behind = machine_.deviceAt(target_ + offset))
        return forward(
            [&] { return behind->device->modify(target_ + offset - behind->range.base, size, operation_, value); });
      value = applyBits(operation_, read(offset, size).value_or(0), value);
    }
    Access access{.address = target_ + offset, .size = size, .isStore = true, .value = value};
    return forward([&] { return machine_.transfer(access); });
  }

  bool dependsOnTime(uint64_t offset) const override { return ask(&Device::dependsOnTime, offset, false); }
  bool isSteady(uint64_t offset) const override { return ask(&Device::isSteady, offset, true); }

  std::optional<GuestAddress> canonicalAddress(uint64_t offset) const override {
    return ask(&Device::canonicalAddress, offset, {}).value_or(target_ + offset);
  }

 private:
  /// Fails, and does not recurse for ever, if aliases form a cycle.
  template <typename Action>
  auto forward(Action action) const -> decltype(action()) {
    if (std::exchange(forwarding_, true)) return {};
    const auto result = action();
    forwarding_ = false;
    return result;
  }

  template <typename Answer>
  Answer ask(Answer (Device::*question)(uint64_t) const, uint64_t offset, Answer forMemory) const {
    const Machine::Attachment* behind = machine_.deviceAt(target_ + offset);
    if (behind == nullptr) return forMemory;
    return forward([&] { return (*behind->device.*question)(target_ + offset - behind->range.base); });
  }

  Machine& machine_;
  const GuestAddress target_;
  const model::BitOperation operation_;
  mutable bool forwarding_ = false;
};

class TrappingRange : public Device {
 public:
  using Device::Device;

  std::optional<uint64_t> read(uint64_t /*offset*/, uint8_t /*size*/) override { return std::nullopt; }
  bool write(uint64_t /*offset*/, uint8_t /*size*/, uint64_t /*value*/) override { return false; }
};

std::shared_ptr<Device> makeDevice(Machine& machine, const model::DeviceModel& model, SerialPort& port) {
  using enum model::DeviceKind;
  switch (model.kind) {
    case Cells: return makeCells(model, machine);
    case ReadToClear: return makeReadToClear(model);
    case Window: return makeWindow(model);
    case Sequence: return makeSequence(model);
    case Ready: return makeReady(model, machine);
    case Status: return makeStatus(model, machine);
    case AlarmTimer: return makeAlarmTimer(model, machine);
    case Timer: return makeTimer(model, machine);
    case InterruptSource: return makeInterruptSource(model, machine);
    case Uart: return makeUart(model, machine, port);
    case Serial: return makeSerial(model, machine, port);
    case Dma: return makeDma(model, machine);
    case Plic: return machine.controller = makePlic(model, machine);
    case Clic: return machine.controller = makeClic(model, machine);
    case Vectored: return machine.controller = makeVectored(model, machine);
    case Hazard3: return machine.controller = makeHazard3(model, machine);
    case Clint: return makeClint(model, machine);
    case Finisher: return makeFinisher(model, machine);
    case Alias: return std::make_shared<machine::Alias>(model, machine);
    case Trap: break;
  }
  return std::make_shared<TrappingRange>(model.name);
}

unsigned shiftOf(uint64_t offset) { return offset % sizeof(uint64_t) * 8; }

}  // namespace

void attachDevice(Machine& machine, const model::DeviceModel& model, SerialPort& port) {
  machine.addDeviceBuilder(
      [&machine, model, &port] { machine.place(model.range, makeDevice(machine, model, port), model.fillsGaps); });
}

uint64_t readPart(uint64_t whole, uint64_t offset, uint8_t size) { return bitField(whole, shiftOf(offset), size * 8U); }

uint64_t writePart(uint64_t whole, uint64_t offset, uint8_t size, uint64_t value) {
  const uint64_t mask = lowMask(size * 8U) << shiftOf(offset);
  return (whole & ~mask) | (value << shiftOf(offset) & mask);
}

}  // namespace stickler::machine
