#pragma once

#include <array>
#include <optional>
#include <vector>

#include "host/notice.h"
#include "host/signal_frames.h"

namespace stickler::host {

/// The signal with which Linux would answer a trap.
int signalFor(ir::TrapCause cause);

/// The exit status that a shell gives a program that the signal ended.
constexpr int statusAfter(int signal) { return 128 + signal; }

/// Linux's signals, as a process raises them on itself.
class Signals {
 public:
  static constexpr int kLast = 64;

  struct Action {
    uint64_t handler = 0;
    uint64_t flags = 0;
    uint64_t mask = 0;
  };
  /// ITIMER_REAL, in nanoseconds.
  struct Alarm {
    /// Since reset; 0 if it is off.
    uint64_t time = 0;
    uint64_t interval = 0;
  };

  Signals(Guest& guest, Threads& threads, image::Architecture architecture, GuestAddress returnCode,
          std::vector<Notice>& notices)
      : guest_(guest), threads_(threads), frames_(guest, architecture), returnCode_(returnCode), notices_(notices) {}

  const Action& action(int signal) const { return actions_.at(signal); }
  void setAction(int signal, Action action);
  /// These two are for the running thread. The second lasts until its call's wait ends.
  void setMask(uint64_t mask);
  void setMaskForWait(uint64_t mask);
  static void restoreMask(Thread& thread);
  bool isOnSignalStack() const;

  /// To one thread, or else to the process.
  CallResult raise(SignalInfo info, Thread* thread = nullptr);
  /// A mask of those that are pending for the running thread.
  uint64_t pending() const;
  /// Removes the first pending signal of the set.
  std::optional<SignalInfo> take(Thread& thread, uint64_t set);

  Alarm alarm;
  /// When the alarm expires, if some thread accepts SIGALRM.
  std::optional<uint64_t> deliverableAlarm() const;
  void expireAlarm();
  /// An alarm that is blocked or ignored interrupts nothing, so it expires lazily, before each system call.
  void expireMaskedAlarm();

  /// Hands each of the process's signals to a thread that does not block it.
  void route();
  /// Whether the thread has a signal that ends a wait, and whether its call should then start again.
  bool interrupts(const Thread& thread) const;
  bool restartsCall(const Thread& thread) const;

  /// Enters the running thread's handlers for its pending signals, or ends the program.
  void deliver();
  /// False if the program has no handler for the fault.
  bool deliverFault(const SignalInfo& info);
  void returnFromHandler();
  void endProgram(int signal);
  std::optional<int> fatalSignal() const { return fatalSignal_; }

 private:
  bool isIgnored(int signal) const;
  const SignalInfo* firstDeliverable(const Thread& thread) const;
  bool enterHandler(const SignalInfo& info);

  Guest& guest_;
  Threads& threads_;
  SignalFrames frames_;
  const GuestAddress returnCode_;
  std::vector<Notice>& notices_;
  std::array<Action, kLast + 1> actions_{};
  /// Signals sent to the process, which every thread blocks so far.
  std::vector<SignalInfo> pending_;
  std::optional<int> fatalSignal_;
};

}  // namespace stickler::host
