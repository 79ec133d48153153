#pragma once

#include <array>
#include <span>
#include <string_view>

#include "host/process.h"

namespace stickler::host {

using CallArguments = std::array<uint64_t, 6>;

/// One of Linux's generic system calls, whose numbers RISC-V, Hexagon and newlib share.
struct SystemCall {
  std::string_view name;
  /// Null if it is not implemented.
  CallResult (*serve)(Process&, const CallArguments&) = nullptr;
};

/// It has no name either, if Linux has no call of that number.
SystemCall findSystemCall(uint64_t number);

// One table for each file of calls.
std::span<const SystemCall> descriptorCalls();
std::span<const SystemCall> pathCalls();
std::span<const SystemCall> memoryCalls();
std::span<const SystemCall> timeCalls();
std::span<const SystemCall> pollCalls();
std::span<const SystemCall> signalCalls();
std::span<const SystemCall> threadCalls();
std::span<const SystemCall> processCalls();

template <CallResult Value>
CallResult returns(Process& /*process*/, const CallArguments& /*arguments*/) {
  return Value;
}

/// The upper half of the register means nothing.
inline uint32_t descriptorIn(uint64_t argument) { return static_cast<uint32_t>(argument); }

/// A 32-bit guest passes a 64-bit argument in two registers, and on Hexagon the first has an even number.
uint64_t wideArgument(const Process& process, const CallArguments& arguments, size_t index);

/// The fields of a timespec are words, but for the calls that give a 32-bit guest 64-bit time.
enum class TimeFields : uint8_t { Words, Wide };

/// Reads a timespec, and gives the uptime at which a wait for it ends: that long from now, or else when the given
/// clock shows it. Nothing if it is not valid.
std::optional<uint64_t> loadDeadline(Process& process, uint64_t address, TimeFields fields,
                                     std::optional<uint64_t> clock = {});
/// Writes a timespec with the time from now until the deadline.
void storeTimeLeft(Process& process, uint64_t address, TimeFields fields, uint64_t deadline);

}  // namespace stickler::host
