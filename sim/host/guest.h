#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "machine/hart.h"
#include "machine/machine.h"

namespace stickler::host {

/// In nanoseconds.
constexpr uint64_t kSecond = 1'000'000'000, kMicrosecond = 1000;

/// The guest's memory, registers and time, as the calls that it makes on the host need them.
///
/// A bad pointer gives nothing or zero and is remembered, so that a call need not check each one.
class Guest {
 public:
  Guest(machine::Machine& hardware, machine::Hart& processor);

  machine::Machine& machine;
  machine::Hart& hart;
  const unsigned wordBytes;

  std::span<uint8_t> readable(uint64_t address, uint64_t size);
  std::span<uint8_t> writable(uint64_t address, uint64_t size);
  uint64_t load(uint64_t address, unsigned bytes);
  void store(uint64_t address, unsigned bytes, uint64_t value);
  /// Stores the values one after another.
  void storeEach(uint64_t address, unsigned bytes, std::initializer_list<uint64_t> values);
  uint64_t word(uint64_t array, uint64_t index) { return load(array + index * wordBytes, wordBytes); }
  void clear(uint64_t address, uint64_t size);
  /// Up to the first zero.
  std::string text(uint64_t address);
  void storeText(uint64_t address, std::string_view text);
  /// Whether any pointer was bad since the last call of this.
  bool takeFault() { return std::exchange(faulted_, false); }

  uint64_t argument(size_t index) const { return machine.state[hart.traits().systemCallArguments.at(index)]; }
  void setArgument(size_t index, uint64_t value);
  int64_t asSigned(uint64_t word) const;
  /// Gives the hart the registers of a saved state. Its counters go on, and it loses its reservation.
  void restoreRegisters(const machine::CpuState& saved);

  /// Nanoseconds since reset, as the cycle count gives them.
  uint64_t uptime() const;
  /// As uptime, for a guest that reads a clock: the observer may replace the value. `destination` is where in memory
  /// the guest gets it, or zero.
  uint64_t readUptime(uint64_t destination = 0);
  /// As readUptime, counted from 1970.
  uint64_t readDate(uint64_t destination = 0);
  static uint64_t dateAtReset();
  /// The first cycle in which the uptime has reached this.
  Cycles cycleAt(uint64_t nanoseconds) const;
  void sleepUntil(uint64_t nanoseconds);

 private:
  std::span<uint8_t> view(uint64_t address, uint64_t size, uint8_t permissions);

  bool faulted_ = false;
};

}  // namespace stickler::host
