#include "host/signals.h"

#include <fmt/core.h>

#include <bit>
#include <csignal>
#include <cstring>

#include "support/bits.h"

namespace stickler::host {
namespace {

constexpr uint64_t kDefault = 0, kIgnore = 1;
constexpr uint64_t kOnStack = 0x0800'0000, kNoDefer = 0x4000'0000, kResetHandler = 0x8000'0000;
constexpr uint64_t kStackInUse = 1, kStackDisabled = 2;
constexpr uint64_t kSecond = Guest::kNanosecondsPerSecond, kMicrosecond = 1000;

constexpr uint64_t bitOf(uint64_t signal) { return uint64_t{1} << (signal - 1); }
constexpr uint64_t kUnblockable = bitOf(SIGKILL) | bitOf(SIGSTOP);
/// Nobody could continue a stopped guest, so the stop signals are among these.
constexpr uint64_t kIgnoredByDefault = bitOf(SIGCHLD) | bitOf(SIGCONT) | bitOf(SIGURG) | bitOf(SIGWINCH) |
                                       bitOf(SIGSTOP) | bitOf(SIGTSTP) | bitOf(SIGTTIN) | bitOf(SIGTTOU);

/// A siginfo_t and then a ucontext_t.
struct Frame {
  static constexpr uint64_t kInfoBytes = 128, kMaskBytes = 128, kRegisters = 32, kFloatBytes = 528, kRoundingShift = 5;

  uint64_t start;
  uint64_t word;

  uint64_t context() const { return start + kInfoBytes; }
  uint64_t mask() const { return context() + 5 * word; }
  /// It stands where register 0 would.
  uint64_t pc() const { return alignUp(mask() + kMaskBytes, 16); }
  uint64_t slot(uint64_t dwarfNumber) const {
    return pc() + (dwarfNumber < kRegisters ? dwarfNumber * word : kRegisters * word + (dwarfNumber - kRegisters) * 8);
  }
  uint64_t floatControl() const { return slot(2 * kRegisters); }
  uint64_t end() const { return slot(kRegisters) + kFloatBytes; }

  /// Calls `visit(address, bytes, slot)` for each register that the frame holds.
  template <typename Visitor>
  void visitRegisters(const machine::Hart& hart, Visitor visit) const {
    for (const machine::RegisterInfo& each : hart.registers()) {
      const uint64_t number = each.dwarfNumber.value_or(0);
      if (number != 0 && number < 2 * kRegisters) visit(slot(number), number < kRegisters ? word : 8, each.slot);
    }
  }
};

}  // namespace

int signalFor(ir::TrapCause cause) {
  using enum ir::TrapCause;
  switch (cause) {
    case FetchFault:
    case LoadFault:
    case StoreFault: return SIGSEGV;
    case FetchMisaligned:
    case LoadMisaligned:
    case StoreMisaligned: return SIGBUS;
    case DivideByZero:
    case FloatException: return SIGFPE;
    case Breakpoint: return SIGTRAP;
    case SystemCall: return SIGSYS;
    case Interrupt: return SIGALRM;
    default: return SIGILL;
  }
}

Result Signals::setAction(uint64_t signal, uint64_t action, uint64_t oldAction) {
  if (signal == 0 || signal >= actions_.size() || (action != 0 && (bitOf(signal) & kUnblockable) != 0)) return -EINVAL;
  const uint64_t maskOffset = uint64_t{2} * guest_.wordBytes;
  const Action old = actions_[signal];
  if (action != 0)
    actions_[signal] = {guest_.word(action, 0), guest_.word(action, 1), guest_.load(action + maskOffset, 8)};
  if (oldAction != 0) {
    guest_.storeEach(oldAction, guest_.wordBytes, {old.handler, old.flags});
    guest_.store(oldAction + maskOffset, 8, old.mask);
  }
  return 0;
}

Result Signals::setMask(uint64_t how, uint64_t set, uint64_t oldSet) {
  const uint64_t old = blocked_;
  if (set != 0) {
    if (how > SIG_SETMASK) return -EINVAL;
    const uint64_t given = guest_.load(set, 8);
    blocked_ = (how == SIG_BLOCK ? old | given : how == SIG_UNBLOCK ? old & ~given : given) & ~kUnblockable;
  }
  if (oldSet != 0) guest_.store(oldSet, 8, old);
  return 0;
}

bool Signals::isOnAlternateStack() const {
  return alternateStack_.contains(GuestAddress{guest_.machine.state[guest_.hart.traits().stackPointer]});
}

Result Signals::setStack(uint64_t stack, uint64_t oldStack) {
  const AddressRange old = alternateStack_;
  const uint64_t oldFlags = old.size == 0 ? kStackDisabled : isOnAlternateStack() ? kStackInUse : 0;
  if (stack != 0) {
    if (isOnAlternateStack()) return -EPERM;
    const bool disables = (guest_.word(stack, 1) & kStackDisabled) != 0;
    alternateStack_ =
        disables ? AddressRange{} : AddressRange{GuestAddress{guest_.word(stack, 0)}, guest_.word(stack, 2)};
  }
  if (oldStack != 0) guest_.storeEach(oldStack, guest_.wordBytes, {raw(old.base), oldFlags, old.size});
  return 0;
}

Result Signals::setAlarm(uint64_t timer, uint64_t oldTimer) {
  const auto duration = [&](uint64_t index) {
    if (timer == 0) return uint64_t{0};
    return std::min<uint64_t>(guest_.word(timer, index), UINT32_MAX) * kSecond +
           guest_.word(timer, index + 1) * kMicrosecond;
  };
  const uint64_t interval = duration(0), delay = duration(2);
  if (oldTimer != 0) readAlarm(oldTimer);
  alarmInterval_ = interval;
  alarmTime_ = delay == 0 ? 0 : guest_.uptime() + delay;
  return 0;
}

Result Signals::readAlarm(uint64_t timer) {
  const uint64_t left = alarmTime_ - std::min(alarmTime_, guest_.uptime());
  guest_.storeEach(timer, guest_.wordBytes,
                   {alarmInterval_ / kSecond, alarmInterval_ % kSecond / kMicrosecond, left / kSecond,
                    left % kSecond / kMicrosecond});
  return 0;
}

bool Signals::hearsAlarm() const { return alarmTime_ != 0 && (blocked_ & bitOf(SIGALRM)) == 0 && !isIgnored(SIGALRM); }

void Signals::driveAlarmLine() {
  if (alarmLine_) guest_.machine.interrupts.raiseFrom(*alarmLine_, hearsAlarm() ? guest_.cycleAt(alarmTime_) : kNever);
}

void Signals::ringAlarm() {
  // The next tick keeps to the beat, however late this one is.
  const uint64_t now = std::max(guest_.uptime(), alarmTime_);
  alarmTime_ = alarmInterval_ == 0 ? 0 : now + alarmInterval_ - (now - alarmTime_) % alarmInterval_;
  raise(SIGALRM);
}

void Signals::ringUnheardAlarm() {
  if (alarmTime_ == 0 || hearsAlarm() || guest_.uptime() < alarmTime_) return;
  ringAlarm();
  if (isIgnored(SIGALRM) && (blocked_ & bitOf(SIGALRM)) == 0) pending_ &= ~bitOf(SIGALRM);
}

bool Signals::skipToAlarm() {
  if (!alarmLine_ || guest_.machine.interrupts.earliest(1U << *alarmLine_) == kNever) return false;
  guest_.sleepUntil(alarmTime_);
  return true;
}

Result Signals::raise(uint64_t signal) {
  if (signal >= actions_.size()) return -EINVAL;
  if (signal != 0) pending_ |= bitOf(signal);
  return 0;
}

bool Signals::isIgnored(int signal) const {
  const uint64_t handler = actions_[signal].handler;
  return handler == kIgnore || (handler == kDefault && (bitOf(signal) & kIgnoredByDefault) != 0);
}

bool Signals::await(std::optional<uint64_t> mask, std::optional<uint64_t> end) {
  if (mask) maskBeforeWait_ = std::exchange(blocked_, *mask & ~kUnblockable);
  if ((pending_ & ~blocked_) != 0) return true;
  const bool rings = hearsAlarm() && alarmTime_ < end.value_or(UINT64_MAX);
  guest_.sleepUntil(rings ? alarmTime_ : end.value_or(0));
  if (rings) ringAlarm();
  return rings;
}

void Signals::deliver() {
  while ((pending_ & ~blocked_) != 0 && !guest_.machine.exitStatus()) {
    int signal = std::countr_zero(pending_ & ~blocked_) + 1;
    pending_ &= ~bitOf(signal);
    if (isIgnored(signal)) continue;
    if (actions_[signal].handler != kDefault) {
      if (enterHandler(signal, SI_TKILL, 0)) continue;
      signal = SIGSEGV;
    }
    addNotice(notices_, {fmt::format("the program was ended by signal {} ({})", signal, strsignal(signal))});
    guest_.machine.exit(statusAfter(signal));
  }
  blocked_ = std::exchange(maskBeforeWait_, std::nullopt).value_or(blocked_);
  driveAlarmLine();
}

bool Signals::deliver(const ir::Trap& trap) {
  const int signal = signalFor(trap.cause);
  if (actions_[signal].handler <= kIgnore || (blocked_ & bitOf(signal)) != 0) return false;
  const bool isAccess = signal == SIGSEGV || signal == SIGBUS;
  const bool isProtected =
      signal == SIGSEGV && (guest_.machine.memory.flagsAt(GuestAddress{trap.value}) & machine::kMapped) != 0;
  return enterHandler(signal, isProtected ? SEGV_ACCERR : SEGV_MAPERR, isAccess ? trap.value : raw(trap.pc));
}

bool Signals::enterHandler(int signal, int code, uint64_t address) {
  machine::CpuState& state = guest_.machine.state;
  const machine::HartTraits& traits = guest_.hart.traits();
  const unsigned word = guest_.wordBytes;
  Action& action = actions_[signal];
  const bool switchesStack = (action.flags & kOnStack) != 0 && alternateStack_.size != 0 && !isOnAlternateStack();
  const uint64_t top = switchesStack ? raw(alternateStack_.end()) : state[traits.stackPointer];
  const Frame frame{alignDown(top - Frame{0, word}.end(), 16), word};

  guest_.clear(frame.start, frame.end() - frame.start);
  if (guest_.takeFault()) return false;
  guest_.storeEach(frame.start, 4, {static_cast<uint64_t>(signal), 0, static_cast<uint64_t>(code)});
  guest_.store(frame.start + alignUp(12, word), word, address);
  guest_.store(frame.mask(), 8, std::exchange(maskBeforeWait_, std::nullopt).value_or(blocked_));
  guest_.store(frame.pc(), word, raw(state.pc));
  guest_.store(frame.floatControl(), 4,
               state[ir::FloatControl::Flags] | state[ir::FloatControl::Rounding] << Frame::kRoundingShift);
  frame.visitRegisters(guest_.hart,
                       [&](uint64_t at, unsigned bytes, ir::Register slot) { guest_.store(at, bytes, state[slot]); });

  state.pc = GuestAddress{alignDown(action.handler, 2)};
  state[traits.stackPointer] = frame.start;
  state[traits.returnAddress] = raw(returnCode_);
  guest_.setArgument(0, signal);
  guest_.setArgument(1, frame.start);
  guest_.setArgument(2, frame.context());
  blocked_ |= (action.mask | ((action.flags & kNoDefer) != 0 ? 0 : bitOf(signal))) & ~kUnblockable;
  if ((action.flags & kResetHandler) != 0) action.handler = kDefault;
  driveAlarmLine();
  return true;
}

Result Signals::returnFromHandler() {
  machine::CpuState& state = guest_.machine.state;
  const Frame frame{state[guest_.hart.traits().stackPointer], guest_.wordBytes};
  blocked_ = guest_.load(frame.mask(), 8) & ~kUnblockable;
  state.pc = GuestAddress{alignDown(guest_.word(frame.pc(), 0), 2)};
  const uint64_t floatControl = guest_.load(frame.floatControl(), 4);
  state[ir::FloatControl::Flags] = bitField(floatControl, 0, Frame::kRoundingShift);
  state[ir::FloatControl::Rounding] = bitField(floatControl, Frame::kRoundingShift, 3);
  frame.visitRegisters(guest_.hart,
                       [&](uint64_t at, unsigned bytes, ir::Register slot) { state[slot] = guest_.load(at, bytes); });
  return static_cast<Result>(guest_.argument(0));
}

}  // namespace stickler::host
