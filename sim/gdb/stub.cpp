#include "gdb/stub.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "gdb/register_map.h"
#include "host/signals.h"

namespace stickler::gdb {
namespace {

using run::Outcome;

constexpr const char* kDone = "OK";
constexpr const char* kFailed = "E01";
constexpr const char* kStopped = "S05";
constexpr const char* kInterrupted = "S02";
/// GDB's own numbers. Of those that a guest's trap can give, only SIGBUS differs from Linux's.
constexpr int kIllegal = 4, kKill = 9, kBus = 10, kCpuLimit = 24, kLinuxBus = 7;
/// How many packets run between two looks for Ctrl-C.
constexpr uint64_t kSlice = 2'000'000;

/// Takes a packet's arguments apart.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text) {}

  /// A hexadecimal number, and the separator after it.
  uint64_t number() {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, 16);
    isValid_ &= error == std::errc{};
    rest_.remove_prefix(std::min<size_t>(end - rest_.data() + 1, rest_.size()));
    return value;
  }
  AddressRange range() { return {GuestAddress{number()}, number()}; }
  std::string bytes() {
    const std::optional<std::string> decoded = fromHex(rest_);
    isValid_ &= decoded.has_value();
    return decoded.value_or("");
  }
  bool isValid() const { return isValid_; }

 private:
  std::string_view rest_;
  bool isValid_ = true;
};

struct Watchpoint {
  /// The numbers of the Z packet.
  enum class Kind : uint8_t { Write = 2, Read, Access };

  Kind kind{};
  AddressRange range;

  bool operator==(const Watchpoint&) const = default;
};

class Stub final : public machine::Observer {
 public:
  Stub(run::Simulator& simulator, const Runner& runner, Connection& connection)
      : runner_(runner), machine_(simulator.machine()), channel_(connection), registers_(simulator) {
    machine_.setObserver(this);
  }
  ~Stub() override {
    for (const Watchpoint& watchpoint : watchpoints_) machine_.unwatch(watchpoint.range);
    machine_.setObserver(nullptr);
  }

  std::optional<Outcome> serve();

  uint8_t interestIn(const ir::Packet& packet) override {
    return everBreakpoints_.contains(packet.pc) ? machine::kBeforePacket : 0;
  }
  void beforePacket(const ir::Packet& packet) override {
    if (!breakpoints_.contains(packet.pc)) return;
    isAtBreakpoint_ = true;
    machine_.requestStop();
  }
  /// A step into a handler ends before its first instruction.
  void onTrap(const ir::Trap& /*trap*/) override {
    if (isStepping_) machine_.requestStop();
  }
  void onAccess(machine::Access& access) override;

 private:
  std::string answer(std::string_view packet);
  std::string query(std::string_view packet);
  std::string readRegisters() const;
  std::string writeRegisters(Fields fields);
  std::string readMemory(Fields fields) const;
  std::string writeMemory(Fields fields);
  std::string changePoint(bool inserts, Fields fields);
  std::string resume(bool steps, bool passesSignal);
  int signalOf(const Outcome& outcome) const;
  /// The user may mend a fault, but one that comes again at once ends the run.
  std::string report(const Outcome& outcome, bool isRepeated);

  const Runner& runner_;
  machine::Machine& machine_;
  Channel channel_;
  RegisterMap registers_;

  std::set<GuestAddress> breakpoints_;
  /// GDB takes breakpoints out and puts them back at every stop, which should not make us translate again.
  std::set<GuestAddress> everBreakpoints_;
  std::vector<Watchpoint> watchpoints_;
  std::optional<Watchpoint> watchHit_;
  std::string lastStop_ = kStopped;
  /// Why the program cannot go on as it is. The user may still look at it, and may mend it.
  std::optional<Outcome> outcome_;
  bool isAtBreakpoint_ = false;
  bool isStepping_ = false;
  bool isOver_ = false;
};

std::optional<Outcome> Stub::serve() {
  while (!isOver_) {
    const std::optional<std::string> packet = channel_.receive();
    if (!packet) break;
    if (*packet == "k" || packet->starts_with("vKill")) {
      if (*packet != "k") channel_.send(kDone);
      return outcome_.value_or(Outcome{.kind = Outcome::Kind::Exited, .status = host::statusAfter(kKill)});
    }
    channel_.send(answer(*packet));
  }
  return outcome_;
}

/// An empty answer means that we do not know the packet.
std::string Stub::answer(std::string_view packet) {
  if (packet.empty()) return {};
  Fields fields(packet.substr(1));
  switch (packet.front()) {
    case '?': return lastStop_;
    case 'g': return readRegisters();
    case 'G': return writeRegisters(fields);
    case 'p': {
      const std::optional<std::string> bytes = registers_.read(fields.number());
      return bytes && fields.isValid() ? toHex(*bytes) : kFailed;
    }
    case 'P': {
      const uint64_t number = fields.number();
      const std::string bytes = fields.bytes();
      return fields.isValid() && registers_.write(number, bytes) ? kDone : kFailed;
    }
    case 'm': return readMemory(fields);
    case 'M': return writeMemory(fields);
    case 'Z':
    case 'z': return changePoint(packet.front() == 'Z', fields);
    case 'c':
    case 'C': return lastStop_ = resume(false, packet.front() == 'C');
    case 's':
    case 'S': return lastStop_ = resume(true, packet.front() == 'S');
    case 'D':
      outcome_.reset();
      isOver_ = true;
      return kDone;
    case 'H':
    case 'T': return kDone;
    default: return query(packet);
  }
}

std::string Stub::query(std::string_view packet) {
  constexpr std::string_view kReadDescription = "qXfer:features:read:target.xml:";
  if (packet.starts_with("qSupported")) {
    return fmt::format("PacketSize={:x};qXfer:features:read+;QStartNoAckMode+", Channel::kMaxPacketBytes);
  }
  if (packet == "QStartNoAckMode") {
    channel_.stopAcknowledging();
    return kDone;
  }
  // We started the program, so quitting the debugger ends it.
  if (packet.starts_with("qAttached")) return "0";
  if (!packet.starts_with(kReadDescription)) return {};
  Fields fields(packet.substr(kReadDescription.size()));
  const uint64_t offset = fields.number();
  const uint64_t length = fields.number();
  const std::string description = registers_.describe();
  if (!fields.isValid() || offset > description.size()) return kFailed;
  return (length < description.size() - offset ? "m" : "l") + description.substr(offset, length);
}

std::string Stub::readRegisters() const {
  std::string bytes;
  for (size_t number = 0; number < registers_.coreCount(); ++number) bytes += *registers_.read(number);
  return toHex(bytes);
}

std::string Stub::writeRegisters(Fields fields) {
  const std::string bytes = fields.bytes();
  if (2 * bytes.size() != readRegisters().size()) return kFailed;
  for (size_t number = 0, offset = 0; number < registers_.coreCount(); ++number) {
    const size_t size = registers_.read(number)->size();
    registers_.write(number, bytes.substr(offset, size));
    offset += size;
  }
  return kDone;
}

/// Devices are left out, since reading one may change it.
std::string Stub::readMemory(Fields fields) const {
  const AddressRange range = fields.range();
  std::string bytes;
  for (uint64_t offset = 0; fields.isValid() && offset < std::min(range.size, Channel::kMaxPacketBytes / 2); ++offset) {
    uint8_t byte = 0;
    const GuestAddress address = range.base + offset;
    if (machine_.deviceAt(address) != nullptr || !machine_.memory.peek(address, {&byte, 1})) break;
    bytes += static_cast<char>(byte);
  }
  return bytes.empty() ? kFailed : toHex(bytes);
}

std::string Stub::writeMemory(Fields fields) {
  const AddressRange range = fields.range();
  const std::string bytes = fields.bytes();
  if (!fields.isValid() || bytes.size() != range.size || machine_.deviceAt(range.base) != nullptr ||
      !machine_.memory.poke(range.base, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()})) {
    return kFailed;
  }
  machine_.invalidateCode();
  return kDone;
}

std::string Stub::changePoint(bool inserts, Fields fields) {
  constexpr uint64_t kMaxWatchedBytes = 1U << 24;
  const uint64_t type = fields.number();
  const AddressRange range = fields.range();
  if (type > raw(Watchpoint::Kind::Access)) return {};
  if (!fields.isValid() || range.size > kMaxWatchedBytes || range.end() < range.base) return kFailed;

  if (type < raw(Watchpoint::Kind::Write)) {
    inserts ? void(breakpoints_.insert(range.base)) : void(breakpoints_.erase(range.base));
    if (everBreakpoints_.insert(range.base).second) machine_.invalidateCode();
    return kDone;
  }
  const Watchpoint watchpoint{static_cast<Watchpoint::Kind>(type), range};
  const auto found = std::ranges::find(watchpoints_, watchpoint);
  if (inserts && found == watchpoints_.end()) {
    watchpoints_.push_back(watchpoint);
    machine_.watch(range);
  } else if (!inserts && found != watchpoints_.end()) {
    watchpoints_.erase(found);
    machine_.unwatch(range);
  }
  return kDone;
}

void Stub::onAccess(machine::Access& access) {
  for (const Watchpoint& watchpoint : watchpoints_) {
    const auto ignored = access.isStore ? Watchpoint::Kind::Read : Watchpoint::Kind::Write;
    if (watchpoint.kind == ignored || !watchpoint.range.overlaps({access.address, access.size})) continue;
    watchHit_ = watchpoint;
    machine_.requestStop();
  }
}

int Stub::signalOf(const Outcome& outcome) const {
  if (outcome.kind != Outcome::Kind::Trapped) return kCpuLimit;
  // GDB would take SIGTRAP for the end of a step, and step again for ever.
  const bool steppedOnBreakpoint = isStepping_ && outcome.trap.cause == ir::TrapCause::Breakpoint;
  if (steppedOnBreakpoint || outcome.trap.cause == ir::TrapCause::Unimplemented) return kIllegal;
  const int signal = host::signalFor(outcome.trap.cause);
  return signal == kLinuxBus ? kBus : signal;
}

std::string Stub::report(const Outcome& outcome, bool isRepeated) {
  outcome_ = outcome;
  isOver_ = outcome.kind == Outcome::Kind::Exited || isRepeated;
  if (outcome.kind == Outcome::Kind::Exited) return fmt::format("W{:02x}", outcome.status);
  if (!isRepeated) channel_.send("O" + toHex(outcome.message + "\n"));
  return fmt::format("{}{:02x}", isRepeated ? 'X' : 'S', signalOf(outcome));
}

std::string Stub::resume(bool steps, bool passesSignal) {
  const std::optional<Outcome> previous = std::exchange(outcome_, std::nullopt);
  if (previous && passesSignal) return report(*previous, true);
  const uint64_t retiredBefore = machine_.state.retired;
  isAtBreakpoint_ = false;
  isStepping_ = steps;
  // GDB takes a watchpoint to fire before its access, so it removes it and steps. We have made that step already.
  const std::optional<Watchpoint> previousHit = std::exchange(watchHit_, std::nullopt);
  if (steps && previousHit && std::ranges::count(watchpoints_, *previousHit) == 0) return kStopped;

  for (;;) {
    const Outcome outcome = runner_(machine_.state.retired + (steps ? 1 : kSlice));
    if (outcome.kind != Outcome::Kind::Paused) {
      return report(outcome,
                    previous && previous->trap.pc == outcome.trap.pc && machine_.state.retired == retiredBefore);
    }
    if (watchHit_) {
      constexpr std::array kReasons{"watch", "rwatch", "awatch"};
      return fmt::format("T05{}:{:x};", kReasons.at(raw(watchHit_->kind) - 2), raw(watchHit_->range.base));
    }
    if (isAtBreakpoint_ || steps) return kStopped;
    if (channel_.isInterrupted()) return kInterrupted;
  }
}

}  // namespace

std::optional<Outcome> serve(run::Simulator& simulator, const Runner& runner, Connection& connection) {
  return Stub(simulator, runner, connection).serve();
}

}  // namespace stickler::gdb
