#include <fmt/core.h>

#include "api/bridge.h"
#include "check/effect_stream.h"
#include "run/relay.h"
#include "support/bits.h"

namespace stickler::inline v1 {
namespace {

using OutputHandler = std::function<void(int, std::string_view)>;

class OutputTap : public run::Relay {
 public:
  OutputTap(machine::Machine& machine, const OutputHandler& handler, api::Callbacks& callbacks)
      : Relay(machine), handler_(handler), callbacks_(callbacks) {}

  void onHostTransfer(machine::HostTransfer& transfer) override {
    Relay::onHostTransfer(transfer);
    if (!handler_ || transfer.kind != machine::HostTransfer::Kind::Output || transfer.stream > 2) return;
    callbacks_.call([&] {
      handler_(transfer.stream, {reinterpret_cast<const char*>(transfer.bytes.data()), transfer.bytes.size()});
    });
  }

 private:
  const OutputHandler& handler_;
  api::Callbacks& callbacks_;
};

class UserDevice : public machine::Device {
 public:
  UserDevice(std::string name, std::shared_ptr<v1::Device> device, api::Callbacks& callbacks)
      : Device(std::move(name)), device_(std::move(device)), callbacks_(callbacks) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    // Not an assignment to a preset value: GCC 12 drops the preset, though the call may throw.
    const auto [hasReturned, value] = callbacks_.call([&] { return std::pair(true, device_->read(offset, size)); });
    // An exception is no fault of the guest's.
    if (!hasReturned) return 0;
    return value ? std::optional(zeroExtend(*value, size * 8U)) : std::nullopt;
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    bool accepted = true;
    callbacks_.call([&] { accepted = device_->write(offset, size, value); });
    return accepted;
  }

 private:
  const std::shared_ptr<v1::Device> device_;
  api::Callbacks& callbacks_;
};

Effect effectOf(const check::Effect& effect, const check::EffectStream& stream) {
  static_assert(raw(Effect::Kind::Wait) == raw(check::Effect::Kind::Wait));
  return {.kind = static_cast<Effect::Kind>(effect.kind),
          .subject = nameOf(effect, stream.subjects()),
          .address = raw(effect.address),
          .size = effect.size,
          .value = effect.value,
          .cycle = raw(effect.cycles),
          .location = api::locationOf(effect.pc, stream.framesAt(effect.pc).front()),
          .text = describe(effect, stream.subjects())};
}

const machine::RegisterInfo* findRegister(const machine::Hart& hart, std::string_view name) {
  const auto found = std::ranges::find(hart.registers(), name, &machine::RegisterInfo::name);
  return found == hart.registers().end() ? nullptr : &*found;
}

uint16_t systemRegisterNumber(const machine::Hart& hart, std::string_view name) {
  for (const machine::SystemRegisterInfo& each : hart.systemRegisters()) {
    if (each.name == name) return each.number;
  }
  throw Error(fmt::format("there is no register '{}'", name), "use the names of the ABI, such as a0 and sp");
}

[[noreturn]] void refuseRange(uint64_t address, size_t size) {
  throw Error(fmt::format("the {} bytes at {:#x} are not all mapped", size, address), "");
}

}  // namespace

struct Simulator::Parts {
  Parts(const std::shared_ptr<const image::Program>& program, const Options& options)
      : simulator(program, api::settingsFor(*program, options, callbacks)),
        machine(simulator.machine()),
        watchedSymbols(options.watchedSymbols) {
    callbacks.machine = &machine;
    tap.emplace(machine, outputHandler, callbacks);
  }

  api::Callbacks callbacks;
  run::Simulator simulator;
  machine::Machine& machine;
  const std::vector<std::string> watchedSymbols;
  OutputHandler outputHandler;
  std::function<void(const Effect&)> effectHandler;
  std::optional<check::EffectStream> effects;
  std::optional<OutputTap> tap;
};

Simulator::Simulator(const std::filesystem::path& program, const Options& options)
    : parts_(api::withPublicErrors([&] { return std::make_unique<Parts>(api::load(program), options); })) {}

Simulator::~Simulator() = default;
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;

Outcome Simulator::run(uint64_t limit) {
  static_assert(raw(Outcome::Kind::Paused) == raw(run::Outcome::Kind::Paused));
  const uint64_t end = instructions() + std::min(limit, UINT64_MAX - instructions());
  run::Outcome outcome = api::withPublicErrors([&] { return parts_->simulator.run(end); });
  parts_->callbacks.rethrow();
  return {static_cast<Outcome::Kind>(outcome.kind), outcome.status, std::move(outcome.message),
          std::move(outcome.help)};
}

void Simulator::pause() { parts_->machine.requestStop(); }

uint64_t Simulator::instructions() const { return parts_->machine.state.retired; }
uint64_t Simulator::cycles() const { return raw(parts_->machine.state.cycles); }
uint64_t Simulator::pc() const { return raw(parts_->machine.state.pc); }
void Simulator::setPc(uint64_t address) { parts_->machine.state.pc = GuestAddress{address}; }

uint64_t Simulator::readRegister(std::string_view name) const {
  const machine::Hart& hart = parts_->simulator.hart();
  if (const auto* found = findRegister(hart, name))
    return zeroExtend(parts_->machine.state[found->slot], found->bytes * 8U);
  return hart.peekSystemRegister(systemRegisterNumber(hart, name)).value_or(0);
}

void Simulator::writeRegister(std::string_view name, uint64_t value) {
  machine::Hart& hart = parts_->simulator.hart();
  if (const auto* found = findRegister(hart, name)) {
    parts_->machine.state[found->slot] = zeroExtend(value, found->bytes * 8U);
  } else if (!hart.pokeSystemRegister(systemRegisterNumber(hart, name), value)) {
    throw Error(fmt::format("the register '{}' is read-only", name), "");
  }
}

void Simulator::readMemory(uint64_t address, std::span<uint8_t> bytes) const {
  if (!parts_->machine.memory.peek(GuestAddress{address}, bytes)) refuseRange(address, bytes.size());
}

void Simulator::writeMemory(uint64_t address, std::span<const uint8_t> bytes) {
  if (!parts_->machine.memory.poke(GuestAddress{address}, bytes)) refuseRange(address, bytes.size());
  const AddressRange range{GuestAddress{address}, bytes.size()};
  // Data is written far more often than code, and translating afresh is slow.
  const auto holdsAsData = [&](const image::Segment& segment) {
    return !segment.executable && segment.virtualRange.contains(range.base) &&
           range.end() <= segment.virtualRange.end();
  };
  if (std::ranges::none_of(parts_->simulator.program().segments, holdsAsData)) parts_->machine.invalidateCode();
}

std::optional<uint64_t> Simulator::findSymbol(std::string_view name) const {
  const image::Symbol* symbol = parts_->simulator.program().findSymbol(name);
  return symbol != nullptr ? std::optional(raw(symbol->range.base)) : std::nullopt;
}

void Simulator::attach(std::string name, uint64_t base, uint64_t size, std::shared_ptr<Device> device) {
  if (!device || size == 0 || base + size < base) throw Error(fmt::format("'{}' needs a device and a range", name), "");
  parts_->machine.attach({GuestAddress{base}, size},
                         std::make_shared<UserDevice>(std::move(name), std::move(device), parts_->callbacks));
}

void Simulator::setInterrupt(unsigned line, bool raised) {
  if (line >= machine::InterruptLines::kLines)
    throw Error(fmt::format("there is no interrupt line {}", line), "lines go from 0 to 31");
  parts_->machine.interrupts.raiseFrom(line, raised ? parts_->machine.state.cycles : kNever);
}

void Simulator::onEffect(std::function<void(const Effect&)> handler) {
  Parts& parts = *parts_;
  parts.effectHandler = std::move(handler);
  if (parts.effects) return;
  const auto report = [&parts](const check::Effect& effect) {
    if (parts.effectHandler) parts.callbacks.call([&] { parts.effectHandler(effectOf(effect, *parts.effects)); });
  };
  // The stream takes the machine over, so the tap goes back in front of it.
  api::withPublicErrors([&] { parts.effects.emplace(parts.simulator, parts.watchedSymbols, report); });
  machine::Observer& stream = parts.effects->observer();
  parts.tap.reset();
  parts.machine.setObserver(&stream);
  parts.tap.emplace(parts.machine, parts.outputHandler, parts.callbacks);
}

void Simulator::onOutput(OutputHandler handler) { parts_->outputHandler = std::move(handler); }

}  // namespace stickler::inline v1
