#pragma once

#include <list>

#include "host/guest.h"
#include "host/signals.h"
#include "host/threads.h"

namespace stickler::host {

/// Runs a process's threads one at a time, in turn. A thread keeps the hart until it waits, yields or uses up its time
/// slice, so the schedule follows from the program and the model alone.
///
/// The alarm and the end of a slice break into running code by an interrupt line. A comparison can then replay them.
class ThreadScheduler {
 public:
  static constexpr uint64_t kSliceCycles = 1'000'000;
  static constexpr size_t kMostThreads = 1024;

  /// Without a line, there can be no second thread.
  ThreadScheduler(Guest& guest, Threads& threads, Signals& signals, std::optional<unsigned> line)
      : guest_(guest), threads_(threads), signals_(signals), line_(line) {}

  /// Adds a copy of the running thread. Null if there can be no more.
  Thread* startThread();
  bool hasStartedThreads() const { return lastId_ != kProcessId; }
  /// The last one ends the program.
  void exitThread(int status);

  /// Blocks the running thread's system call, which should return this result.
  CallResult wait(BlockedCall wait);
  /// Gives the running thread its call's result, unless the call waits.
  void finishCall(CallResult result);
  void yield() { yields_ = true; }

  /// A futex's waiters are woken in the order in which they came.
  CallResult waitOnFutex(uint64_t address, uint32_t bits, std::optional<uint64_t> deadline);
  /// These give how many waiters there were, up to `most`.
  CallResult wakeFutex(uint64_t address, uint64_t most, uint32_t bits = UINT32_MAX);
  CallResult moveFutexWaiters(uint64_t from, uint64_t to, uint64_t most);

  /// Chooses the thread that goes on, letting time pass if need be, and enters its signal handlers. If none ever can,
  /// this gives what one of them waits for, and leaves that thread about to make its call again.
  std::optional<Notice> dispatch();
  /// The hart has taken the line's interrupt.
  void interrupt();
  /// Lets time pass until the line is high. False if it never will be.
  bool skipToInterrupt();
  /// A signal mask has changed outside a call.
  void driveLine();

  /// For a debugger: gives the hart another thread's registers.
  void switchTo(Thread& thread);

 private:
  struct FutexWaiter {
    Thread* thread;
    uint64_t address;
    uint32_t bits;
  };

  void endWait(Thread& thread, CallResult result);
  void pollWaits();
  Thread* nextToRun();
  std::optional<uint64_t> earliestDeadline() const;
  bool idle();
  Notice reportDeadlock();

  Guest& guest_;
  Threads& threads_;
  Signals& signals_;
  const std::optional<unsigned> line_;
  uint64_t lastId_ = kProcessId;
  int firstThreadStatus_ = 0;
  bool yields_ = false;
  /// A slice starts once another thread is ready to run.
  Cycles sliceEnd_ = kNever;
  /// The end of the slice, or else of another thread's sleep.
  Cycles preemption_ = kNever;
  std::list<FutexWaiter> futexWaiters_;
};

}  // namespace stickler::host
