#include "gdb/stub.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <set>

#include "gdb/register_table.h"
#include "host/host.h"

namespace stickler::gdb {
namespace {

using run::Outcome;

constexpr const char* kDone = "OK";
constexpr const char* kFailed = "E01";
/// How many packets run between two checks for Ctrl-C.
constexpr uint64_t kSlice = 2'000'000;

/// GDB numbers signals in its own way.
int gdbSignal(int signal) {
  constexpr int kUnknown = 143, kFirstRealTime = 32, kLastRealTime = 64;
  constexpr std::array<int, kFirstRealTime + 1> kStandard{0,  1,  2,  3,  4,  5,        6,  10, 8,  9,  30,
                                                          11, 31, 13, 14, 15, kUnknown, 20, 19, 17, 18, 21,
                                                          22, 16, 24, 25, 26, 27,       28, 23, 32, 12, 77};
  return signal <= kFirstRealTime ? kStandard.at(signal) : signal == kLastRealTime ? 78 : signal + 12;
}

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

/// Answers a qXfer request, whose fields are an offset and a length.
std::string readChunk(const std::string& whole, Fields fields) {
  const uint64_t offset = fields.number();
  const uint64_t length = fields.number();
  if (!fields.isValid() || offset > whole.size()) return kFailed;
  return (length < whole.size() - offset ? "m" : "l") + whole.substr(offset, length);
}

struct Watchpoint {
  /// The numbers of the Z packet.
  enum class Kind : uint8_t { Write = 2, Read, Access };

  Kind kind{};
  AddressRange range;

  bool operator==(const Watchpoint&) const = default;
};

class RemoteStub final : public machine::Observer {
 public:
  RemoteStub(run::Simulator& simulator, const RunFunction& runner, Connection& connection)
      : runner_(runner),
        machine_(simulator.machine()),
        host_(simulator.host()),
        process_(host_.process()),
        channel_(connection),
        registers_(simulator) {
    machine_.setObserver(this);
  }
  ~RemoteStub() override {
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
  std::string queryProcess(std::string_view packet) const;
  std::string selectThread(std::string_view packet);
  std::string accessRegisters(char command, Fields fields);
  std::string stopReply(int signal, std::string details = {}) const;
  std::string readRegisters() const;
  std::string writeRegisters(Fields fields);
  std::string readMemory(Fields fields) const;
  std::string writeMemory(Fields fields);
  std::string changePoint(bool inserts, Fields fields);
  std::string resume(bool steps, bool passesSignal);
  int signalOf(const Outcome& outcome) const;
  /// The user may mend a fault, but one that comes again at once ends the run.
  std::string report(const Outcome& outcome, bool isRepeated);

  const RunFunction& runner_;
  machine::Machine& machine_;
  host::Host& host_;
  host::Process& process_;
  PacketChannel channel_;
  RegisterTable registers_;

  std::set<GuestAddress> breakpoints_;
  /// GDB takes breakpoints out and puts them back at every stop, which should not make us translate again.
  std::set<GuestAddress> everBreakpoints_;
  std::vector<Watchpoint> watchpoints_;
  std::optional<Watchpoint> watchHit_;
  std::string lastStop_ = stopReply(SIGTRAP);
  /// The thread whose registers the debugger sees, unless it is the one that stopped.
  host::Thread* selected_ = nullptr;
  /// Why the program cannot go on as it is. The user may still look at it, and may mend it.
  std::optional<Outcome> outcome_;
  bool isAtBreakpoint_ = false;
  bool isStepping_ = false;
  bool isOver_ = false;
};

std::optional<Outcome> RemoteStub::serve() {
  while (!isOver_) {
    const std::optional<std::string> packet = channel_.receive();
    if (!packet) break;
    if (*packet == "k" || packet->starts_with("vKill")) {
      if (*packet != "k") channel_.send(kDone);
      return outcome_.value_or(Outcome{.kind = Outcome::Kind::Exited, .status = host::statusAfter(SIGKILL)});
    }
    channel_.send(answer(*packet));
  }
  return outcome_;
}

/// An empty answer means that we do not know the packet.
std::string RemoteStub::answer(std::string_view packet) {
  if (packet.empty()) return {};
  Fields fields(packet.substr(1));
  switch (packet.front()) {
    case '?': return lastStop_;
    case 'g':
    case 'G':
    case 'p':
    case 'P': {
      host::Thread& running = *process_.threads.current;
      process_.scheduler.switchTo(selected_ != nullptr ? *selected_ : running);
      std::string reply = accessRegisters(packet.front(), fields);
      process_.scheduler.switchTo(running);
      return reply;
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
    case 'H': return selectThread(packet.substr(1));
    case 'T': return !process_.isLinux() || process_.threads.find(fields.number()) != nullptr ? kDone : kFailed;
    default: return query(packet);
  }
}

std::string RemoteStub::query(std::string_view packet) {
  constexpr std::string_view kReadDescription = "qXfer:features:read:target.xml:";
  if (packet.starts_with("qSupported")) {
    return fmt::format("PacketSize={:x};qXfer:features:read+;QStartNoAckMode+{}", PacketChannel::kMaxPacketBytes,
                       process_.isLinux() ? ";qXfer:auxv:read+" : "");
  }
  if (packet == "QStartNoAckMode") {
    channel_.stopAcknowledging();
    return kDone;
  }
  // We started the program, so quitting the debugger ends it.
  if (packet.starts_with("qAttached")) return "0";
  if (packet.starts_with(kReadDescription))
    return readChunk(registers_.describe(), Fields(packet.substr(kReadDescription.size())));
  return process_.isLinux() ? queryProcess(packet) : "";
}

std::string RemoteStub::queryProcess(std::string_view packet) const {
  // By this the debugger finds a position-independent program and its libraries.
  constexpr std::string_view kReadAuxiliary = "qXfer:auxv:read::";
  if (packet.starts_with(kReadAuxiliary)) {
    std::vector<uint8_t> bytes(host_.auxiliaryVector().size);
    machine_.memory.peek(host_.auxiliaryVector().base, bytes);
    return readChunk({bytes.begin(), bytes.end()}, Fields(packet.substr(kReadAuxiliary.size())));
  }
  if (packet == "qC") return fmt::format("QC{:x}", process_.threads.current->id);
  if (packet == "qsThreadInfo") return "l";
  if (packet != "qfThreadInfo") return {};
  std::string list;
  for (const host::Thread& thread : process_.threads.all)
    list += fmt::format("{}{:x}", list.empty() ? 'm' : ',', thread.id);
  return list;
}

/// The schedule is the program's own, so the choice of a thread to resume changes nothing.
std::string RemoteStub::selectThread(std::string_view packet) {
  if (packet.starts_with('g')) selected_ = process_.threads.find(Fields(packet.substr(1)).number());
  return kDone;
}

std::string RemoteStub::accessRegisters(char command, Fields fields) {
  if (command == 'g') return readRegisters();
  if (command == 'G') return writeRegisters(fields);
  const uint64_t number = fields.number();
  if (command == 'p') {
    const std::optional<std::string> bytes = registers_.read(number);
    return bytes && fields.isValid() ? toHex(*bytes) : kFailed;
  }
  const std::string bytes = fields.bytes();
  return fields.isValid() && registers_.write(number, bytes) ? kDone : kFailed;
}

std::string RemoteStub::stopReply(int signal, std::string details) const {
  if (process_.isLinux()) details += fmt::format("thread:{:x};", process_.threads.current->id);
  return fmt::format("{}{:02x}{}", details.empty() ? 'S' : 'T', gdbSignal(signal), details);
}

std::string RemoteStub::readRegisters() const {
  std::string bytes;
  for (size_t number = 0; number < registers_.coreCount(); ++number) bytes += *registers_.read(number);
  return toHex(bytes);
}

std::string RemoteStub::writeRegisters(Fields fields) {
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
std::string RemoteStub::readMemory(Fields fields) const {
  const AddressRange range = fields.range();
  std::string bytes;
  for (uint64_t offset = 0; fields.isValid() && offset < std::min(range.size, PacketChannel::kMaxPacketBytes / 2);
       ++offset) {
    uint8_t byte = 0;
    const GuestAddress address = range.base + offset;
    if (machine_.deviceAt(address) != nullptr || !machine_.memory.peek(address, {&byte, 1})) break;
    bytes += static_cast<char>(byte);
  }
  return bytes.empty() ? kFailed : toHex(bytes);
}

std::string RemoteStub::writeMemory(Fields fields) {
  const AddressRange range = fields.range();
  const std::string bytes = fields.bytes();
  if (!fields.isValid() || bytes.size() != range.size || machine_.deviceAt(range.base) != nullptr ||
      !machine_.memory.poke(range.base, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()})) {
    return kFailed;
  }
  machine_.invalidateCode();
  return kDone;
}

std::string RemoteStub::changePoint(bool inserts, Fields fields) {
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

void RemoteStub::onAccess(machine::Access& access) {
  for (const Watchpoint& watchpoint : watchpoints_) {
    const auto ignored = access.isStore ? Watchpoint::Kind::Read : Watchpoint::Kind::Write;
    if (watchpoint.kind == ignored || !watchpoint.range.overlaps({access.address, access.size})) continue;
    watchHit_ = watchpoint;
    machine_.requestStop();
  }
}

int RemoteStub::signalOf(const Outcome& outcome) const {
  if (outcome.kind == Outcome::Kind::Exited) return *process_.signals.fatalSignal();
  if (outcome.kind != Outcome::Kind::Trapped) return SIGXCPU;
  // GDB would take SIGTRAP for the end of a step, and step again for ever.
  const bool steppedOnBreakpoint = isStepping_ && outcome.trap.cause == ir::TrapCause::Breakpoint;
  if (steppedOnBreakpoint || outcome.trap.cause == ir::TrapCause::Unimplemented) return SIGILL;
  return host::signalFor(outcome.trap.cause);
}

std::string RemoteStub::report(const Outcome& outcome, bool isRepeated) {
  outcome_ = outcome;
  // A signal that ends the program, as abort's does, leaves its registers and its memory to be looked at.
  const bool hasExited = outcome.kind == Outcome::Kind::Exited && !process_.signals.fatalSignal();
  isOver_ = hasExited || isRepeated;
  if (hasExited) return fmt::format("W{:02x}", outcome.status);
  if (isRepeated) return fmt::format("X{:02x}", gdbSignal(signalOf(outcome)));
  if (!outcome.message.empty()) channel_.send("O" + toHex(outcome.message + "\n"));
  return stopReply(signalOf(outcome));
}

std::string RemoteStub::resume(bool steps, bool passesSignal) {
  const std::optional<Outcome> previous = std::exchange(outcome_, std::nullopt);
  selected_ = nullptr;
  if (previous && passesSignal) return report(*previous, true);
  const uint64_t retiredBefore = machine_.state.retired;
  isAtBreakpoint_ = false;
  isStepping_ = steps;
  // GDB takes a watchpoint to fire before its access, so it removes it and steps. We have made that step already.
  const std::optional<Watchpoint> previousHit = std::exchange(watchHit_, std::nullopt);
  if (steps && previousHit && std::ranges::count(watchpoints_, *previousHit) == 0) return stopReply(SIGTRAP);

  for (;;) {
    const Outcome outcome = runner_(machine_.state.retired + (steps ? 1 : kSlice));
    if (outcome.kind != Outcome::Kind::Paused) {
      return report(outcome,
                    previous && previous->trap.pc == outcome.trap.pc && machine_.state.retired == retiredBefore);
    }
    if (watchHit_) {
      constexpr std::array kReasons{"watch", "rwatch", "awatch"};
      return stopReply(SIGTRAP,
                       fmt::format("{}:{:x};", kReasons.at(raw(watchHit_->kind) - 2), raw(watchHit_->range.base)));
    }
    if (isAtBreakpoint_ || steps) return stopReply(SIGTRAP);
    if (channel_.isInterrupted()) return stopReply(SIGINT);
  }
}

}  // namespace

std::optional<Outcome> serve(run::Simulator& simulator, const RunFunction& runner, Connection& connection) {
  return RemoteStub(simulator, runner, connection).serve();
}

}  // namespace stickler::gdb
