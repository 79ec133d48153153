// System calls on signals and the alarm.

#include <csignal>

#include <cstdlib>

#include "host/calls.h"
#include "support/bits.h"

namespace stickler::host {
namespace {

CallResult setAction(Process& process, const CallArguments& arguments) {
  Guest& guest = process.guest;
  const int signal = static_cast<int>(arguments[0]);
  const uint64_t action = arguments[1], oldAction = arguments[2], maskOffset = uint64_t{2} * guest.wordBytes;
  if (signal <= 0 || signal > Signals::kLast || (action != 0 && (signal == SIGKILL || signal == SIGSTOP)))
    return -EINVAL;
  const Signals::Action old = process.signals.action(signal);
  if (action != 0)
    process.signals.setAction(signal,
                              {guest.word(action, 0), guest.word(action, 1), guest.load(action + maskOffset, 8)});
  if (oldAction != 0) {
    guest.storeEach(oldAction, guest.wordBytes, {old.handler, old.flags});
    guest.store(oldAction + maskOffset, 8, old.mask);
  }
  return 0;
}

CallResult setMask(Process& process, const CallArguments& arguments) {
  const uint64_t how = arguments[0], old = process.threads.current->blockedSignals;
  if (arguments[1] != 0) {
    if (how > SIG_SETMASK) return -EINVAL;
    const uint64_t given = process.guest.load(arguments[1], 8);
    process.signals.setMask(how == SIG_BLOCK ? old | given : how == SIG_UNBLOCK ? old & ~given : given);
  }
  if (arguments[2] != 0) process.guest.store(arguments[2], 8, old);
  return 0;
}

CallResult setSignalStack(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kInUse = 1, kDisabled = 2, kSmallest = 2048;
  Guest& guest = process.guest;
  const AddressRange old = process.threads.current->signalStack;
  const uint64_t oldFlags = old.size == 0 ? kDisabled : process.signals.isOnSignalStack() ? kInUse : 0;
  if (const uint64_t stack = arguments[0]; stack != 0) {
    const AddressRange range{GuestAddress{guest.word(stack, 0)}, guest.word(stack, 2)};
    const bool disables = (guest.word(stack, 1) & kDisabled) != 0;
    if (oldFlags == kInUse) return -EPERM;
    if (!disables && range.size < kSmallest) return -ENOMEM;
    process.threads.current->signalStack = disables ? AddressRange{} : range;
  }
  if (arguments[1] != 0) guest.storeEach(arguments[1], guest.wordBytes, {raw(old.base), oldFlags, old.size});
  return 0;
}

CallResult pendingSignals(Process& process, const CallArguments& arguments) {
  process.guest.store(arguments[0], 8, process.signals.pending() & process.threads.current->blockedSignals);
  return 0;
}

CallResult suspend(Process& process, const CallArguments& arguments) {
  process.signals.setMaskForWait(process.guest.load(arguments[0], 8));
  return process.scheduler.wait({.purpose = "for a signal"});
}

template <TimeFields Fields>
CallResult awaitSignal(Process& process, const CallArguments& arguments) {
  const uint64_t set = process.guest.load(arguments[0], 8);
  const auto deadline = arguments[2] != 0 ? loadDeadline(process, arguments[2], Fields) : std::nullopt;
  if (arguments[2] != 0 && !deadline) return -EINVAL;
  const auto attempt = [&process, thread = process.threads.current, set, out = arguments[1]] {
    const std::optional<SignalInfo> info = process.signals.take(*thread, set);
    if (info && out != 0) storeSignalInfo(process.guest, out, *info);
    return info ? std::optional<CallResult>(info->number) : std::nullopt;
  };
  return process.scheduler.wait({.purpose = "for a signal",
                                 .attempt = attempt,
                                 .deadline = deadline,
                                 .resultAtDeadline = -EAGAIN,
                                 .awaitedSignals = set});
}

/// The result is what the interrupted code had in the result register.
CallResult returnFromHandler(Process& process, const CallArguments& /*arguments*/) {
  process.signals.returnFromHandler();
  return static_cast<CallResult>(process.guest.argument(0));
}

CallResult sendToProcess(Process& process, uint64_t id, const SignalInfo& info) {
  // Zero and a negative number name a process group, and the process leads its own.
  const auto target = static_cast<uint64_t>(std::abs(signExtend(id, 32)));
  return target == kProcessId || target == 0 ? process.signals.raise(info) : -ESRCH;
}

CallResult sendToThread(Process& process, uint64_t group, uint64_t id, const SignalInfo& info) {
  Thread* thread = process.threads.find(id);
  return thread != nullptr && group == kProcessId ? process.signals.raise(info, thread) : -ESRCH;
}

SignalInfo loadSignalInfo(Guest& guest, uint64_t signal, uint64_t address) {
  return {static_cast<int>(signal), static_cast<int>(guest.load(address + 8, 4)),
          guest.word(address + alignUp(12, guest.wordBytes) + 8, 0)};
}

CallResult killProcess(Process& process, const CallArguments& arguments) {
  return sendToProcess(process, arguments[0], {static_cast<int>(arguments[1]), SI_USER});
}

CallResult killThreadInGroup(Process& process, const CallArguments& arguments) {
  return sendToThread(process, arguments[0], arguments[1], {static_cast<int>(arguments[2]), SI_TKILL});
}

CallResult killThread(Process& process, const CallArguments& arguments) {
  return killThreadInGroup(process, {kProcessId, arguments[0], arguments[1]});
}

CallResult queueToProcess(Process& process, const CallArguments& arguments) {
  return sendToProcess(process, arguments[0], loadSignalInfo(process.guest, arguments[1], arguments[2]));
}

CallResult queueToThread(Process& process, const CallArguments& arguments) {
  return sendToThread(process, arguments[0], arguments[1], loadSignalInfo(process.guest, arguments[2], arguments[3]));
}

CallResult readTimer(Process& process, const CallArguments& arguments) {
  if (arguments[0] != 0) return process.unimplemented("any interval timer but ITIMER_REAL");
  const auto [time, interval] = process.signals.alarm;
  const uint64_t left = time - std::min(time, process.guest.uptime());
  if (arguments[1] == 0) return 0;
  process.guest.storeEach(
      arguments[1], process.guest.wordBytes,
      {interval / kSecond, interval % kSecond / kMicrosecond, left / kSecond, left % kSecond / kMicrosecond});
  return 0;
}

CallResult setTimer(Process& process, const CallArguments& arguments) {
  const auto field = [&](uint64_t index) { return arguments[1] != 0 ? process.guest.word(arguments[1], index) : 0; };
  const auto duration = [&](uint64_t index) {
    return std::min<uint64_t>(field(index), UINT32_MAX) * kSecond + field(index + 1) * kMicrosecond;
  };
  if (std::max(field(1), field(3)) >= kSecond / kMicrosecond) return -EINVAL;
  const uint64_t interval = duration(0), delay = duration(2);
  if (const CallResult error = readTimer(process, {arguments[0], arguments[2]}); error != 0) return error;
  process.signals.alarm = {delay == 0 ? 0 : process.guest.uptime() + delay, interval};
  return 0;
}

constexpr SystemCall kSignalCalls[] = {
    {"rt_sigaction", setAction},
    {"rt_sigprocmask", setMask},
    {"sigaltstack", setSignalStack},
    {"rt_sigpending", pendingSignals},
    {"rt_sigsuspend", suspend},
    {"rt_sigtimedwait", awaitSignal<TimeFields::Words>},
    {"rt_sigtimedwait_time64", awaitSignal<TimeFields::Wide>},
    {"rt_sigreturn", returnFromHandler},
    {"kill", killProcess},
    {"tkill", killThread},
    {"tgkill", killThreadInGroup},
    {"rt_sigqueueinfo", queueToProcess},
    {"rt_tgsigqueueinfo", queueToThread},
    {"getitimer", readTimer},
    {"setitimer", setTimer},
};

}  // namespace

std::span<const SystemCall> signalCalls() { return kSignalCalls; }

}  // namespace stickler::host
