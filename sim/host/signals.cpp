#include "host/signals.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "support/bits.h"

namespace stickler::host {
namespace {

constexpr uint64_t kDefault = 0, kIgnore = 1;
constexpr uint64_t kOnStack = 0x0800'0000, kRestart = 0x1000'0000, kNoDefer = 0x4000'0000, kResetHandler = 0x8000'0000;
constexpr int kFirstRealTime = 32;

constexpr uint64_t bitOf(int signal) { return uint64_t{1} << (signal - 1); }
constexpr uint64_t kUnblockable = bitOf(SIGKILL) | bitOf(SIGSTOP);
/// Nobody could continue a stopped guest, so the stop signals are among these.
constexpr uint64_t kIgnoredByDefault = bitOf(SIGCHLD) | bitOf(SIGCONT) | bitOf(SIGURG) | bitOf(SIGWINCH) |
                                       bitOf(SIGSTOP) | bitOf(SIGTSTP) | bitOf(SIGTTIN) | bitOf(SIGTTOU);

bool blocks(const Thread& thread, int signal) { return (thread.blockedSignals & bitOf(signal)) != 0; }

/// A queue is sorted by number. Only real-time signals are in it more than once.
void enqueue(std::vector<SignalInfo>& queue, const SignalInfo& info) {
  const auto same = std::ranges::equal_range(queue, info.number, {}, &SignalInfo::number);
  if (same.empty() || info.number >= kFirstRealTime) queue.insert(same.end(), info);
}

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

void Signals::setAction(int signal, Action action) {
  action.mask &= ~kUnblockable;
  actions_.at(signal) = action;
  if (!isIgnored(signal)) return;
  const auto isSame = [&](const SignalInfo& info) { return info.number == signal; };
  std::erase_if(pending_, isSame);
  for (Thread& thread : threads_.all) std::erase_if(thread.pendingSignals, isSame);
}

void Signals::setMask(uint64_t mask) { threads_.current->blockedSignals = mask & ~kUnblockable; }

void Signals::setMaskForWait(uint64_t mask) {
  threads_.current->maskBeforeWait = threads_.current->blockedSignals;
  setMask(mask);
}

void Signals::restoreMask(Thread& thread) {
  thread.blockedSignals = std::exchange(thread.maskBeforeWait, std::nullopt).value_or(thread.blockedSignals);
}

bool Signals::isOnSignalStack() const {
  return threads_.current->signalStack.contains(GuestAddress{guest_.machine.state[guest_.hart.traits().stackPointer]});
}

bool Signals::isIgnored(int signal) const {
  const uint64_t handler = actions_[signal].handler;
  return handler == kIgnore || (handler == kDefault && (bitOf(signal) & kIgnoredByDefault) != 0);
}

CallResult Signals::raise(SignalInfo info, Thread* thread) {
  constexpr size_t kMostQueued = 4096;
  std::vector<SignalInfo>& queue = thread != nullptr ? thread->pendingSignals : pending_;
  if (info.number < 0 || info.number > kLast) return -EINVAL;
  if (info.number >= kFirstRealTime && queue.size() >= kMostQueued) return -EAGAIN;
  if (info.number != 0) enqueue(queue, info);
  return 0;
}

uint64_t Signals::pending() const {
  uint64_t set = 0;
  for (const SignalInfo& info : pending_) set |= bitOf(info.number);
  for (const SignalInfo& info : threads_.current->pendingSignals) set |= bitOf(info.number);
  return set;
}

std::optional<SignalInfo> Signals::take(Thread& thread, uint64_t set) {
  for (std::vector<SignalInfo>* queue : {&thread.pendingSignals, &pending_}) {
    const auto found = std::ranges::find_if(*queue, [&](const SignalInfo& each) { return set & bitOf(each.number); });
    if (found == queue->end()) continue;
    const SignalInfo info = *found;
    queue->erase(found);
    return info;
  }
  return std::nullopt;
}

std::optional<uint64_t> Signals::deliverableAlarm() const {
  const auto accepts = [&](const Thread& thread) {
    if (thread.wait && (thread.wait->awaitedSignals & bitOf(SIGALRM)) != 0) return true;
    return !thread.hasExited && !blocks(thread, SIGALRM) && !isIgnored(SIGALRM);
  };
  return alarm.time != 0 && std::ranges::any_of(threads_.all, accepts) ? std::optional(alarm.time) : std::nullopt;
}

void Signals::expireAlarm() {
  // The interval counts from the time that was due, however late this tick is.
  const uint64_t now = std::max(guest_.uptime(), alarm.time);
  alarm.time = alarm.interval == 0 ? 0 : now + alarm.interval - (now - alarm.time) % alarm.interval;
  raise({SIGALRM, SI_KERNEL});
}

void Signals::expireMaskedAlarm() {
  if (alarm.time == 0 || guest_.uptime() < alarm.time || deliverableAlarm()) return;
  expireAlarm();
  if (!blocks(*threads_.current, SIGALRM)) take(*threads_.current, bitOf(SIGALRM));
}

void Signals::route() {
  std::erase_if(pending_, [&](const SignalInfo& info) {
    const auto accepts = [&](const Thread& thread) { return !thread.hasExited && !blocks(thread, info.number); };
    // Linux prefers the first thread too.
    const auto taker = std::ranges::find_if(threads_.all, accepts);
    if (taker != threads_.all.end()) enqueue(taker->pendingSignals, info);
    return taker != threads_.all.end();
  });
}

const SignalInfo* Signals::firstDeliverable(const Thread& thread) const {
  const auto found = std::ranges::find_if(thread.pendingSignals, [&](const SignalInfo& info) {
    return !blocks(thread, info.number) && !isIgnored(info.number);
  });
  return found != thread.pendingSignals.end() ? &*found : nullptr;
}

bool Signals::interrupts(const Thread& thread) const { return firstDeliverable(thread) != nullptr; }

bool Signals::restartsCall(const Thread& thread) const {
  const SignalInfo* info = firstDeliverable(thread);
  return info != nullptr && (actions_[info->number].flags & kRestart) != 0;
}

void Signals::endProgram(int signal) {
  addNotice(notices_, {fmt::format("the program was ended by signal {} ({})", signal, strsignal(signal))});
  fatalSignal_ = signal;
  guest_.machine.exit(statusAfter(signal));
}

void Signals::deliver() {
  Thread& thread = *threads_.current;
  while (!guest_.machine.exitStatus()) {
    const std::optional<SignalInfo> info = take(thread, ~thread.blockedSignals);
    if (!info) break;
    if (isIgnored(info->number)) continue;
    if (actions_[info->number].handler == kDefault) {
      endProgram(info->number);
    } else if (!enterHandler(*info)) {
      endProgram(SIGSEGV);
    }
  }
  restoreMask(thread);
}

bool Signals::deliverFault(const SignalInfo& info) {
  return actions_[info.number].handler > kIgnore && !blocks(*threads_.current, info.number) && enterHandler(info);
}

bool Signals::enterHandler(const SignalInfo& info) {
  machine::CpuState& state = guest_.machine.state;
  const machine::HartTraits& traits = guest_.hart.traits();
  Thread& thread = *threads_.current;
  Action& action = actions_[info.number];
  const bool switchesStack = (action.flags & kOnStack) != 0 && thread.signalStack.size != 0 && !isOnSignalStack();
  const uint64_t top = switchesStack ? raw(thread.signalStack.end()) : state[traits.stackPointer];
  const uint64_t mask = std::exchange(thread.maskBeforeWait, std::nullopt).value_or(thread.blockedSignals);
  if (!frames_.push(top, info, mask, thread.signalStack)) return false;

  state.pc = GuestAddress{alignDown(action.handler, 2)};
  state[traits.returnAddress] = raw(returnCode_);
  setMask(thread.blockedSignals | action.mask | ((action.flags & kNoDefer) != 0 ? 0 : bitOf(info.number)));
  if ((action.flags & kResetHandler) != 0) action.handler = kDefault;
  return true;
}

void Signals::returnFromHandler() { setMask(frames_.pop()); }

}  // namespace stickler::host
