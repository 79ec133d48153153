// System calls that read a clock or sleep.

#include <ctime>

#include "host/calls.h"
#include "support/bits.h"

namespace stickler::host {
namespace {

unsigned bytesOf(const Process& process, TimeFields fields) {
  return fields == TimeFields::Wide ? 8 : process.guest.wordBytes;
}

bool isCalendarClock(uint64_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

/// A negative number stands for the CPU time of a process or a thread.
bool isClock(uint64_t clock) { return static_cast<int>(clock) <= CLOCK_BOOTTIME_ALARM || clock == CLOCK_TAI; }

template <TimeFields Fields>
CallResult readClock(Process& process, const CallArguments& arguments) {
  const uint64_t out = arguments[1];
  if (!isClock(arguments[0])) return -EINVAL;
  const uint64_t now = isCalendarClock(arguments[0]) ? process.guest.readDate(out) : process.guest.readUptime(out);
  process.guest.storeEach(out, bytesOf(process, Fields), {now / kSecond, now % kSecond});
  return 0;
}

template <TimeFields Fields>
CallResult clockResolution(Process& process, const CallArguments& arguments) {
  if (!isClock(arguments[0])) return -EINVAL;
  if (arguments[1] != 0) process.guest.storeEach(arguments[1], bytesOf(process, Fields), {0, 1});
  return 0;
}

CallResult timeOfDay(Process& process, const CallArguments& arguments) {
  const uint64_t now = process.guest.readDate(arguments[0]);
  const unsigned bytes = bytesOf(process, process.isLinux() ? TimeFields::Words : TimeFields::Wide);
  if (arguments[0] != 0) process.guest.storeEach(arguments[0], bytes, {now / kSecond, now % kSecond / kMicrosecond});
  return 0;
}

CallResult processTimes(Process& process, const CallArguments& arguments) {
  const uint64_t ticks = process.guest.readUptime(arguments[0]) / (kSecond / Process::kTicksPerSecond);
  if (arguments[0] != 0) process.guest.storeEach(arguments[0], process.guest.wordBytes, {ticks, 0, 0, 0});
  return static_cast<CallResult>(ticks);
}

CallResult resourceUsage(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kWords = 18;
  const uint64_t now = process.guest.readUptime(arguments[1]);
  process.guest.clear(arguments[1], kWords * process.guest.wordBytes);
  process.guest.storeEach(arguments[1], process.guest.wordBytes, {now / kSecond, now % kSecond / kMicrosecond});
  return 0;
}

template <TimeFields Fields>
CallResult sleepOnClock(Process& process, const CallArguments& arguments) {
  const bool isAbsolute = arguments[1] != 0;
  const auto deadline =
      loadDeadline(process, arguments[2], Fields, isAbsolute ? std::optional(arguments[0]) : std::nullopt);
  if (!deadline || !isClock(arguments[0])) return -EINVAL;
  const auto finish = [&process, deadline, remainder = isAbsolute ? 0 : arguments[3]](CallResult result) {
    if (result == -EINTR && remainder != 0) storeTimeLeft(process, remainder, Fields, *deadline);
    return result;
  };
  return process.scheduler.wait({.deadline = deadline, .finish = finish});
}

CallResult sleepFor(Process& process, const CallArguments& arguments) {
  return sleepOnClock<TimeFields::Words>(process, {CLOCK_MONOTONIC, 0, arguments[0], arguments[1]});
}

constexpr SystemCall kTimeCalls[] = {
    {"clock_gettime", readClock<TimeFields::Words>},
    {"clock_gettime64", readClock<TimeFields::Wide>},
    {"clock_getres", clockResolution<TimeFields::Words>},
    {"clock_getres_time64", clockResolution<TimeFields::Wide>},
    {"gettimeofday", timeOfDay},
    {"times", processTimes},
    {"getrusage", resourceUsage},
    {"nanosleep", sleepFor},
    {"clock_nanosleep", sleepOnClock<TimeFields::Words>},
    {"clock_nanosleep_time64", sleepOnClock<TimeFields::Wide>},
};

}  // namespace

std::optional<uint64_t> loadDeadline(Process& process, uint64_t address, TimeFields fields,
                                     std::optional<uint64_t> clock) {
  const unsigned bytes = bytesOf(process, fields);
  const int64_t seconds = signExtend(process.guest.load(address, bytes), bytes * 8);
  const uint64_t fraction = process.guest.word(address + bytes, 0);
  if (seconds < 0 || fraction >= kSecond) return std::nullopt;
  const uint64_t time = std::min<uint64_t>(seconds, UINT32_MAX) * kSecond + fraction;
  if (!clock) return process.guest.uptime() + time;
  return time - (isCalendarClock(*clock) ? std::min(time, Guest::dateAtReset()) : 0);
}

void storeTimeLeft(Process& process, uint64_t address, TimeFields fields, uint64_t deadline) {
  const uint64_t left = deadline - std::min(deadline, process.guest.uptime());
  process.guest.storeEach(address, bytesOf(process, fields), {left / kSecond, left % kSecond});
}

std::span<const SystemCall> timeCalls() { return kTimeCalls; }

}  // namespace stickler::host
