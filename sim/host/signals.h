#pragma once

#include <array>
#include <optional>
#include <vector>

#include "host/file.h"
#include "host/guest.h"
#include "host/notice.h"

namespace stickler::host {

/// The signal with which Linux would answer a trap.
int signalFor(ir::TrapCause cause);

/// The exit status that a shell gives a program that the signal ended.
constexpr int statusAfter(int signal) { return 128 + signal; }

/// Linux's signals, as a process raises them on itself. Handlers get RISC-V's frame.
class Signals {
 public:
  /// An alarm that must break into running code raises that interrupt line, so a comparison replays it like any other.
  Signals(Guest& guest, GuestAddress returnCode, std::optional<unsigned> alarmLine, std::vector<Notice>& notices)
      : guest_(guest), returnCode_(returnCode), alarmLine_(alarmLine), notices_(notices) {}

  // These serve the calls of the same purpose, and take their arguments.
  Result setAction(uint64_t signal, uint64_t action, uint64_t oldAction);
  Result setMask(uint64_t how, uint64_t set, uint64_t oldSet);
  Result setStack(uint64_t stack, uint64_t oldStack);
  Result setAlarm(uint64_t timer, uint64_t oldTimer);
  Result readAlarm(uint64_t timer);
  Result raise(uint64_t signal);
  /// Gives the value that the interrupted code had in the result register.
  Result returnFromHandler();
  uint64_t pending() const { return pending_; }

  /// Lets time pass until a signal comes, or else until `end`. False if none came, or with no end if none can come.
  bool await(std::optional<uint64_t> mask, std::optional<uint64_t> end);
  /// Lets time pass until the alarm's line is high. False if it never will be.
  bool skipToAlarm();

  void ringAlarm();
  /// An alarm that is blocked or ignored interrupts nothing, so it rings only here, before a call can ask about it.
  void ringUnheardAlarm();

  /// Enters the handlers of the pending signals, or ends the program.
  void deliver();
  /// False if the program has no handler for the trap's signal.
  bool deliver(const ir::Trap& trap);

 private:
  struct Action {
    uint64_t handler = 0;
    uint64_t flags = 0;
    uint64_t mask = 0;
  };

  bool hearsAlarm() const;
  void driveAlarmLine();
  bool isIgnored(int signal) const;
  bool isOnAlternateStack() const;
  bool enterHandler(int signal, int code, uint64_t address);

  Guest& guest_;
  const GuestAddress returnCode_;
  const std::optional<unsigned> alarmLine_;
  std::vector<Notice>& notices_;
  std::array<Action, 65> actions_{};
  uint64_t blocked_ = 0;
  uint64_t pending_ = 0;
  /// The mask to return to from the handler that ends a wait.
  std::optional<uint64_t> maskBeforeWait_;
  AddressRange alternateStack_;
  /// In nanoseconds since reset; 0 if it is off.
  uint64_t alarmTime_ = 0;
  uint64_t alarmInterval_ = 0;
};

}  // namespace stickler::host
