#include "host/scheduler.h"

#include <algorithm>

namespace stickler::host {
namespace {

bool canRun(const Thread& thread) { return !thread.hasExited && !thread.wait; }

}  // namespace

Thread* ThreadScheduler::startThread() {
  if (!line_ || threads_.all.size() >= kMostThreads) return nullptr;
  const Thread& parent = *threads_.current;
  return &threads_.all.emplace_back(Thread{.id = ++lastId_,
                                           .name = parent.name,
                                           .context = guest_.machine.state,
                                           .result = 0,
                                           .blockedSignals = parent.blockedSignals});
}

void ThreadScheduler::exitThread(int status) {
  if (threads_.current->id == kProcessId) firstThreadStatus_ = status;
  if (threads_.all.size() == 1) {
    guest_.machine.exit(firstThreadStatus_);
  } else {
    threads_.current->hasExited = true;
  }
}

CallResult ThreadScheduler::wait(BlockedCall wait) {
  threads_.current->wait = std::move(wait);
  return 0;
}

void ThreadScheduler::finishCall(CallResult result) {
  Thread& thread = *threads_.current;
  const bool faulted = guest_.takeFault();
  if (!thread.wait) {
    thread.result = faulted ? -EFAULT : result;
  } else if (faulted) {
    endWait(thread, -EFAULT);
  }
}

CallResult ThreadScheduler::waitOnFutex(uint64_t address, uint32_t bits, std::optional<uint64_t> deadline) {
  futexWaiters_.push_back({threads_.current, address, bits});
  return wait({.purpose = "for a lock or another thread",
               .deadline = deadline,
               .resultAtDeadline = -ETIMEDOUT,
               .restarts = !deadline});
}

CallResult ThreadScheduler::wakeFutex(uint64_t address, uint64_t most, uint32_t bits) {
  std::vector<Thread*> woken;
  for (const FutexWaiter& waiter : futexWaiters_) {
    if (woken.size() < most && waiter.address == address && (waiter.bits & bits) != 0) woken.push_back(waiter.thread);
  }
  for (Thread* thread : woken) endWait(*thread, 0);
  return std::ssize(woken);
}

CallResult ThreadScheduler::moveFutexWaiters(uint64_t from, uint64_t to, uint64_t most) {
  uint64_t moved = 0;
  for (FutexWaiter& waiter : futexWaiters_) {
    if (moved == most || waiter.address != from) continue;
    waiter.address = to;
    ++moved;
  }
  return static_cast<CallResult>(moved);
}

void ThreadScheduler::endWait(Thread& thread, CallResult result) {
  const BlockedCall wait = *std::exchange(thread.wait, std::nullopt);
  std::erase_if(futexWaiters_, [&](const FutexWaiter& waiter) { return waiter.thread == &thread; });
  if (wait.finish) result = wait.finish(result);
  if (guest_.takeFault()) result = -EFAULT;
  // The temporary mask of ppoll or sigsuspend stays until the interrupting handler has been entered.
  if (result != -EINTR) Signals::restoreMask(thread);
  if (result == -EINTR && wait.restarts && signals_.restartsCall(thread)) {
    (&thread == threads_.current ? guest_.machine.state : thread.context).pc = thread.callAddress;
  } else {
    thread.result = result;
  }
}

void ThreadScheduler::pollWaits() {
  signals_.route();
  for (Thread& thread : threads_.all) {
    if (!thread.wait) continue;
    std::optional<CallResult> result = thread.wait->attempt ? thread.wait->attempt() : std::nullopt;
    if (guest_.takeFault()) result = -EFAULT;
    if (!result && signals_.interrupts(thread)) result = -EINTR;
    if (!result && thread.wait->deadline && guest_.uptime() >= *thread.wait->deadline)
      result = thread.wait->resultAtDeadline;
    if (result) endWait(thread, *result);
  }
}

Thread* ThreadScheduler::nextToRun() {
  if (!yields_ && canRun(*threads_.current)) return threads_.current;
  auto& all = threads_.all;
  const auto current = std::ranges::find(all, threads_.current->id, &Thread::id);
  auto next = std::find_if(std::next(current), all.end(), canRun);
  if (next == all.end()) next = std::ranges::find_if(all, canRun);
  return next != all.end() ? &*next : nullptr;
}

std::optional<uint64_t> ThreadScheduler::earliestDeadline() const {
  std::optional<uint64_t> earliest;
  for (const Thread& thread : threads_.all) {
    if (thread.wait && thread.wait->deadline)
      earliest = std::min(earliest.value_or(UINT64_MAX), *thread.wait->deadline);
  }
  return earliest;
}

/// False if nothing more is going to happen.
bool ThreadScheduler::idle() {
  const std::optional<uint64_t> deadline = earliestDeadline(), alarm = signals_.deliverableAlarm();
  const bool expires = alarm && *alarm < deadline.value_or(UINT64_MAX);
  guest_.sleepUntil(expires ? *alarm : deadline.value_or(0));
  if (expires) signals_.expireAlarm();
  return expires || deadline;
}

void ThreadScheduler::switchTo(Thread& thread) {
  Thread& previous = *std::exchange(threads_.current, &thread);
  if (&previous != &thread) {
    previous.context = guest_.machine.state;
    guest_.restoreRegisters(thread.context);
  }
  if (thread.result) guest_.setArgument(0, *std::exchange(thread.result, std::nullopt));
  std::erase_if(threads_.all, [](const Thread& each) { return each.hasExited; });
}

Notice ThreadScheduler::reportDeadlock() {
  if (threads_.current->hasExited) switchTo(*std::ranges::find(threads_.all, false, &Thread::hasExited));
  Thread& thread = *threads_.current;
  const Notice notice{thread.wait->purpose,
                      threads_.all.size() == 1 ? "there is only one thread" : "every thread is waiting: a deadlock"};
  endWait(thread, 0);
  thread.result.reset();
  guest_.machine.state.pc = thread.callAddress;
  return notice;
}

std::optional<Notice> ThreadScheduler::dispatch() {
  if (guest_.machine.exitStatus()) {
    switchTo(*threads_.current);
    return std::nullopt;
  }
  Thread* next = nullptr;
  for (;;) {
    // What one waiter takes from a pipe may make room for another that was tried before it.
    pollWaits();
    if (threads_.all.size() > 1) pollWaits();
    next = nextToRun();
    if (next != nullptr) break;
    if (!idle()) return reportDeadlock();
  }
  if (std::exchange(yields_, false) || next != threads_.current) sliceEnd_ = kNever;
  switchTo(*next);
  signals_.deliver();
  driveLine();
  return std::nullopt;
}

void ThreadScheduler::driveLine() {
  if (!line_) return;
  const bool isContended = std::ranges::count_if(threads_.all, canRun) > 1;
  sliceEnd_ = isContended ? std::min(sliceEnd_, guest_.machine.state.cycles + kSliceCycles) : kNever;
  const auto cycleAt = [&](std::optional<uint64_t> time) { return time ? guest_.cycleAt(*time) : kNever; };
  preemption_ = isContended ? sliceEnd_ : cycleAt(earliestDeadline());
  guest_.machine.interrupts.raiseFrom(*line_, std::min(preemption_, cycleAt(signals_.deliverableAlarm())));
}

/// A comparison replays the interrupt at another cycle in the candidate. So this serves what is due next, whether or
/// not its time has come.
void ThreadScheduler::interrupt() {
  const std::optional<uint64_t> alarm = signals_.deliverableAlarm();
  if (alarm ? guest_.cycleAt(*alarm) <= preemption_ : !hasStartedThreads()) {
    signals_.expireAlarm();
  } else {
    if (sliceEnd_ == kNever) guest_.sleepUntil(earliestDeadline().value_or(0));
    yields_ = true;
  }
  dispatch();
}

bool ThreadScheduler::skipToInterrupt() {
  const Cycles due = line_ ? guest_.machine.interrupts.earliest(1U << *line_) : kNever;
  if (due != kNever) guest_.machine.state.cycles = std::max(guest_.machine.state.cycles, due);
  return due != kNever;
}

}  // namespace stickler::host
