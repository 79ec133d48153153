#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "host/file.h"
#include "machine/cpu_state.h"

namespace stickler::host {

/// The process's id, which is also that of its first thread, and its user's.
constexpr uint64_t kProcessId = 1000, kUserId = 1000;

/// What a siginfo_t tells.
struct SignalInfo {
  int number = 0;
  int code = 0;
  /// The address of a fault, or the value that was queued with the signal.
  uint64_t value = 0;
  bool isFault = false;
};

/// A system call that cannot end yet.
struct BlockedCall {
  /// As in "for a signal".
  const char* purpose = "";
  /// Tried whenever something may have changed. It gives the call's result once there is one.
  std::function<std::optional<CallResult>()> attempt;
  /// In nanoseconds since reset.
  std::optional<uint64_t> deadline;
  CallResult resultAtDeadline = 0;
  /// The call starts again after a handler that has SA_RESTART.
  bool restarts = false;
  /// Runs however the wait ends, and may change the result.
  std::function<CallResult(CallResult)> finish;
  /// The signals that `attempt` takes, though they are blocked.
  uint64_t awaitedSignals = 0;
};

struct Thread {
  uint64_t id = kProcessId;
  std::string name;
  /// Its registers, while another thread runs.
  machine::CpuState context;
  bool hasExited = false;

  /// Its latest system call: where that is, what it waits for, and the result that the thread has yet to get.
  GuestAddress callAddress{};
  std::optional<BlockedCall> wait;
  std::optional<CallResult> result;

  uint64_t blockedSignals = 0;
  std::vector<SignalInfo> pendingSignals;
  /// The mask to return to from the handler that ends a wait.
  std::optional<uint64_t> maskBeforeWait;
  AddressRange signalStack;

  /// From set_tid_address and set_robust_list.
  uint64_t clearedAtExit = 0;
  uint64_t robustList = 0;
};

/// A process's threads, in the order in which they were started.
struct Threads {
  std::list<Thread> all = std::list<Thread>(1);
  /// The one whose registers the hart has.
  Thread* current = &all.front();

  /// Null if there is none, or it has exited.
  Thread* find(uint64_t id) {
    for (Thread& thread : all) {
      if (thread.id == id && !thread.hasExited) return &thread;
    }
    return nullptr;
  }
};

}  // namespace stickler::host
