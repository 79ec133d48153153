// System calls that start, end and synchronise threads.

#include <fmt/core.h>
#include <linux/futex.h>
#include <sched.h>

#include <ctime>

#include "host/calls.h"
#include "support/bits.h"

namespace stickler::host {
namespace {

CallResult refuseProcess(Process& process, const CallArguments& /*arguments*/) {
  addNotice(process.notices, {"the guest tried to start a process, and was refused", "", Notice::Kind::RefusedProcess});
  return -EPERM;
}

struct CloneRequest {
  uint64_t flags, stack, threadPointer, parentId, childId;
};

CallResult startThread(Process& process, const CloneRequest& request) {
  constexpr uint64_t kSharesAll = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
  if ((request.flags & kSharesAll) != kSharesAll) return refuseProcess(process, {});
  Thread* thread = process.scheduler.startThread();
  if (thread == nullptr) {
    addNotice(process.notices, {"the guest tried to start a thread, and was refused",
                                fmt::format("a Linux program can have {} at a time", ThreadScheduler::kMostThreads),
                                Notice::Kind::RefusedThread});
    return -EAGAIN;
  }
  const machine::HartTraits& traits = process.guest.hart.traits();
  if (request.stack != 0) thread->context[traits.stackPointer] = request.stack;
  if ((request.flags & CLONE_SETTLS) != 0) thread->context[traits.threadPointer] = request.threadPointer;
  if ((request.flags & CLONE_PARENT_SETTID) != 0) process.guest.store(request.parentId, 4, thread->id);
  if ((request.flags & CLONE_CHILD_SETTID) != 0) process.guest.store(request.childId, 4, thread->id);
  if ((request.flags & CLONE_CHILD_CLEARTID) != 0) thread->clearedAtExit = request.childId;
  return static_cast<CallResult>(thread->id);
}

CallResult cloneByArguments(Process& process, const CallArguments& arguments) {
  const auto [flags, stack, parentId, fourth, fifth, unused] = arguments;
  return startThread(process, process.isHexagon() ? CloneRequest{flags, stack, fifth, parentId, fourth}
                                                  : CloneRequest{flags, stack, fourth, parentId, fifth});
}

CallResult cloneByStructure(Process& process, const CallArguments& arguments) {
  enum : uint8_t { Flags, ChildId = 2, ParentId, Stack = 5, StackSize, ThreadPointer };
  const auto field = [&](uint64_t index) { return process.guest.load(arguments[0] + index * 8, 8); };
  const auto word = [&](uint64_t value) { return zeroExtend(value, process.guest.wordBytes * 8); };
  return startThread(process, {field(Flags), word(field(Stack) + field(StackSize)), word(field(ThreadPointer)),
                               field(ParentId), field(ChildId)});
}

/// Marks the robust mutexes that the thread still holds, and wakes a waiter of each.
void abandonLocks(Process& process, const Thread& thread) {
  Guest& guest = process.guest;
  const uint64_t head = thread.robustList;
  if (head == 0) return;
  uint64_t entry = guest.word(head, 0);
  for (int count = 0; alignDown(entry, 2) != head && count < ROBUST_LIST_LIMIT && !guest.takeFault(); ++count) {
    const uint64_t lock = alignDown(entry, 2) + guest.asSigned(guest.word(head, 1));
    entry = guest.word(alignDown(entry, 2), 0);
    const uint64_t value = guest.load(lock, 4);
    if ((value & FUTEX_TID_MASK) != thread.id) continue;
    guest.store(lock, 4, (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
    process.scheduler.wakeFutex(lock, 1);
  }
}

CallResult exitProgram(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kLoaderFailure = 127;
  if (arguments[0] == kLoaderFailure && process.loader.contains(process.threads.current->callAddress)) {
    addNotice(process.notices, {"the dynamic loader could not find a library or a symbol",
                                "name the libraries' place with --sysroot, or with --env LD_LIBRARY_PATH=FOLDER",
                                Notice::Kind::MissingLibrary});
  }
  process.guest.machine.exit(static_cast<int>(arguments[0]));
  return static_cast<CallResult>(arguments[0]);
}

CallResult exitThread(Process& process, const CallArguments& arguments) {
  const Thread& thread = *process.threads.current;
  if (!process.scheduler.hasStartedThreads()) return exitProgram(process, arguments);
  abandonLocks(process, thread);
  if (thread.clearedAtExit != 0) {
    process.guest.store(thread.clearedAtExit, 4, 0);
    process.scheduler.wakeFutex(thread.clearedAtExit, 1);
  }
  process.scheduler.exitThread(static_cast<int>(arguments[0]));
  return 0;
}

CallResult threadId(Process& process, const CallArguments& /*arguments*/) {
  return static_cast<CallResult>(process.threads.current->id);
}

CallResult setClearedAtExit(Process& process, const CallArguments& arguments) {
  process.threads.current->clearedAtExit = arguments[0];
  return threadId(process, arguments);
}

CallResult setRobustList(Process& process, const CallArguments& arguments) {
  process.threads.current->robustList = arguments[0];
  return 0;
}

template <TimeFields Fields>
CallResult futex(Process& process, const CallArguments& arguments) {
  const auto [address, flags, value, timeoutOrCount, otherAddress, third] = arguments;
  const int operation = static_cast<int>(flags) & FUTEX_CMD_MASK;
  const bool takesBits = operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAKE_BITSET;
  const uint32_t bits = takesBits ? static_cast<uint32_t>(third) : UINT32_MAX;
  if (address % 4 != 0 || bits == 0) return -EINVAL;
  switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET: {
      const uint64_t clock = (flags & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
      std::optional<uint64_t> deadline;
      if (timeoutOrCount != 0) {
        deadline = loadDeadline(process, timeoutOrCount, Fields, takesBits ? std::optional(clock) : std::nullopt);
        if (!deadline) return -EINVAL;
      }
      if (process.guest.load(address, 4) != static_cast<uint32_t>(value)) return -EAGAIN;
      return process.scheduler.waitOnFutex(address, bits, deadline);
    }
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET: return process.scheduler.wakeFutex(address, static_cast<uint32_t>(value), bits);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE: {
      if (operation == FUTEX_CMP_REQUEUE && process.guest.load(address, 4) != static_cast<uint32_t>(third))
        return -EAGAIN;
      const CallResult woken = process.scheduler.wakeFutex(address, static_cast<uint32_t>(value));
      return woken + process.scheduler.moveFutexWaiters(address, otherAddress, static_cast<uint32_t>(timeoutOrCount));
    }
    default: return process.unimplemented(fmt::format("futex's operation {}", operation));
  }
}

CallResult yield(Process& process, const CallArguments& /*arguments*/) {
  process.scheduler.yield();
  return 0;
}

CallResult affinity(Process& process, const CallArguments& arguments) {
  process.guest.store(arguments[2], process.guest.wordBytes, 1);
  return process.guest.wordBytes;
}

CallResult setAffinity(Process& process, const CallArguments& arguments) {
  return process.guest.load(arguments[2], 1) % 2 != 0 ? 0 : -EINVAL;
}

bool isRealTimePolicy(uint64_t policy) { return policy == SCHED_FIFO || policy == SCHED_RR; }

template <CallResult OfRealTime>
CallResult priorityBound(Process& /*process*/, const CallArguments& arguments) {
  return isRealTimePolicy(arguments[0]) ? OfRealTime : 0;
}

CallResult readPriority(Process& process, const CallArguments& arguments) {
  process.guest.store(arguments[1], 4, 0);
  return 0;
}

/// Every thread has the default policy, and an unprivileged user may not ask for a real-time one.
CallResult setPolicy(Process& process, const CallArguments& arguments) {
  if (isRealTimePolicy(arguments[1])) return process.unimplemented("real-time scheduling", -EPERM);
  if (arguments[1] != SCHED_OTHER) return process.unimplemented("this scheduling policy", -EINVAL);
  return process.guest.load(arguments[2], 4) == 0 ? 0 : -EINVAL;
}

CallResult currentCpu(Process& process, const CallArguments& arguments) {
  for (const uint64_t out : {arguments[0], arguments[1]}) {
    if (out != 0) process.guest.store(out, 4, 0);
  }
  return 0;
}

CallResult controlThread(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kSetName = 15, kGetName = 16, kLongestName = 15;
  std::string& name = process.threads.current->name;
  switch (arguments[0]) {
    case kSetName: name = process.guest.text(arguments[1]).substr(0, kLongestName); return 0;
    case kGetName: process.guest.storeText(arguments[1], name); return 0;
    default: return process.unimplemented(fmt::format("prctl's option {}", arguments[0]), -EINVAL);
  }
}

constexpr SystemCall kThreadCalls[] = {
    {"clone", cloneByArguments},
    {"clone3", cloneByStructure},
    {"execve", refuseProcess},
    {"execveat", refuseProcess},
    {"wait4", returns<-ECHILD>},
    {"waitid", returns<-ECHILD>},
    {"exit", exitThread},
    {"exit_group", exitProgram},
    {"gettid", threadId},
    {"set_tid_address", setClearedAtExit},
    {"set_robust_list", setRobustList},
    {"futex", futex<TimeFields::Words>},
    {"futex_time64", futex<TimeFields::Wide>},
    {"sched_yield", yield},
    {"sched_getaffinity", affinity},
    {"sched_setaffinity", setAffinity},
    {"sched_get_priority_min", priorityBound<1>},
    {"sched_get_priority_max", priorityBound<99>},
    {"sched_getparam", readPriority},
    {"sched_getscheduler", returns<SCHED_OTHER>},
    {"sched_setscheduler", setPolicy},
    {"getcpu", currentCpu},
    {"prctl", controlThread},
    // glibc tries it in every thread and does without it, as on a kernel that was built without it.
    {"rseq", returns<-ENOSYS>},
};

}  // namespace

std::span<const SystemCall> threadCalls() { return kThreadCalls; }

}  // namespace stickler::host
