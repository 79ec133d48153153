// System calls that wait until a file is ready.
#include "host/calls.h"

namespace stickler::host {
namespace {

/// What poll and select share. `report` gives how many files are ready, and tells the guest which if it is asked to.
/// The timeout and the signal mask are pointers, which may be null.
CallResult awaitFiles(Process& process, const std::function<CallResult(bool storesEvents)>& report, uint64_t timeout,
                      uint64_t mask, TimeFields fields) {
  const auto deadline = timeout != 0 ? loadDeadline(process, timeout, fields) : std::nullopt;
  if (timeout != 0 && !deadline) return -EINVAL;
  if (mask != 0) process.signals.setMaskForWait(process.guest.load(mask, 8));
  const auto attempt = [report] {
    const CallResult ready = report(false);
    return ready != 0 ? std::optional(ready) : std::nullopt;
  };
  const auto finish = [&process, report, deadline, timeout, fields](CallResult result) {
    if (deadline) storeTimeLeft(process, timeout, fields, *deadline);
    return result >= 0 ? report(true) : result;
  };
  return process.scheduler.wait(
      {.purpose = "for a signal or a pipe", .attempt = attempt, .deadline = deadline, .finish = finish});
}

template <TimeFields Fields>
CallResult pollFiles(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kEntryBytes = 8;
  if (arguments[1] > process.descriptors.limit) return -EINVAL;
  const auto report = [&process, entries = arguments[0], count = arguments[1]](bool storesEvents) {
    CallResult ready = 0;
    for (uint64_t entry = entries; entry != entries + count * kEntryBytes; entry += kEntryBytes) {
      const uint64_t descriptor = process.guest.load(entry, 4);
      const uint64_t wanted = process.guest.load(entry + 4, 2) | POLLERR | POLLHUP;
      const auto opened = process.descriptors.find(descriptor);
      const uint64_t events = opened ? opened->file->events() & wanted : descriptor <= INT32_MAX ? POLLNVAL : 0;
      if (storesEvents) process.guest.store(entry + 6, 2, events);
      ready += events != 0 ? 1 : 0;
    }
    return ready;
  };
  return awaitFiles(process, report, arguments[2], arguments[3], Fields);
}

/// Gives how many files of a set have one of the events. With `storesEvents`, the others are taken out of it.
CallResult selectFrom(Process& process, uint64_t set, uint64_t count, uint16_t events, bool storesEvents) {
  CallResult ready = 0;
  for (uint64_t descriptor = 0; set != 0 && descriptor < count; ++descriptor) {
    const uint64_t byte = process.guest.load(set + descriptor / 8, 1), bit = uint64_t{1} << descriptor % 8;
    if ((byte & bit) == 0) continue;
    const auto opened = process.descriptors.find(descriptor);
    if (!opened) return -EBADF;
    if ((opened->file->events() & events) != 0) {
      ++ready;
    } else if (storesEvents) {
      process.guest.store(set + descriptor / 8, 1, byte & ~bit);
    }
  }
  return ready;
}

template <TimeFields Fields>
CallResult selectFiles(Process& process, const CallArguments& arguments) {
  if (static_cast<int>(arguments[0]) < 0) return -EINVAL;
  const auto report = [&process, arguments](bool storesEvents) {
    constexpr std::array<uint16_t, 3> kEvents{POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
    const uint64_t count = std::min<uint64_t>(static_cast<uint32_t>(arguments[0]), Descriptors::kLimit);
    CallResult total = 0;
    for (size_t set = 0; set < kEvents.size(); ++set) {
      const CallResult ready = selectFrom(process, arguments[1 + set], count, kEvents[set], storesEvents);
      if (ready < 0) return ready;
      total += ready;
    }
    return total;
  };
  return awaitFiles(process, report, arguments[4], arguments[5] != 0 ? process.guest.word(arguments[5], 0) : 0, Fields);
}

constexpr SystemCall kPollCalls[] = {
    {"ppoll", pollFiles<TimeFields::Words>},
    {"ppoll_time64", pollFiles<TimeFields::Wide>},
    {"pselect6", selectFiles<TimeFields::Words>},
    {"pselect6_time64", selectFiles<TimeFields::Wide>},
};

}  // namespace

std::span<const SystemCall> pollCalls() { return kPollCalls; }

}  // namespace stickler::host
