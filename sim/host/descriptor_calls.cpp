// System calls on open files.

#include <fmt/core.h>

#include <csignal>

#include "host/calls.h"
#include "host/pipe.h"

namespace stickler::host {
namespace {

/// A read or a write, which may have to wait for a pipe more than once.
struct PendingTransfer {
  Process& process;
  Thread& thread;
  const uint32_t descriptor;
  const bool writes;
  std::vector<AddressRange> parts;
  std::optional<uint64_t> offset;
  CallResult done = 0;

  /// Nothing if it must wait.
  std::optional<CallResult> proceed() {
    for (AddressRange& part : parts) {
      if (part.size == 0) continue;
      const CallResult count =
          writes ? process.descriptors.write(descriptor, process.guest.readable(raw(part.base), part.size), offset)
                 : process.descriptors.read(descriptor, process.guest.writable(raw(part.base), part.size), offset);
      if (count == -EPIPE) process.signals.raise({SIGPIPE, SI_USER}, &thread);
      if (count > 0) {
        done += count;
        part = {part.base + count, part.size - count};
        if (offset) *offset += count;
      }
      if (part.size == 0) continue;
      // A read returns what there is, but a blocking write waits until all of it is written.
      const auto opened = process.descriptors.find(descriptor);
      const bool mayWait = opened && opened->file->kind == FileKind::Pipe && (opened->flags & kOpenNonBlocking) == 0;
      if (mayWait && (writes ? count > 0 || count == -EAGAIN : count == -EAGAIN && done == 0)) return std::nullopt;
      return done != 0 ? done : count;
    }
    return done;
  }
};

CallResult transfer(Process& process, uint64_t descriptor, bool writes, std::vector<AddressRange> parts,
                    std::optional<uint64_t> offset) {
  const auto opened = process.descriptors.find(descriptorIn(descriptor));
  if (offset > uint64_t{INT64_MAX}) return -EINVAL;
  if (opened && offset && opened->file->kind == FileKind::Pipe) return -ESPIPE;
  if (!opened || !(writes ? opened->canWrite() : opened->canRead())) return -EBADF;
  if (opened->file->kind == FileKind::Folder) return -EISDIR;
  PendingTransfer started{process, *process.threads.current, descriptorIn(descriptor),
                          writes,  std::move(parts),         offset};
  if (const std::optional<CallResult> result = started.proceed()) return *result;
  const auto rest = std::make_shared<PendingTransfer>(std::move(started));
  return process.scheduler.wait(
      {.purpose = writes ? "for room in a pipe" : "for bytes in a pipe",
       .attempt = [rest] { return rest->proceed(); },
       .restarts = true,
       .finish = [rest](CallResult result) { return rest->done != 0 ? rest->done : result; }});
}

enum class IoDirection : uint8_t { Read, Write };
enum class IoPosition : uint8_t { Current, Given };

template <IoDirection Way, IoPosition Where>
CallResult transferBuffer(Process& process, const CallArguments& arguments) {
  const auto offset = Where == IoPosition::Given ? std::optional(wideArgument(process, arguments, 3)) : std::nullopt;
  return transfer(process, arguments[0], Way == IoDirection::Write, {{GuestAddress{arguments[1]}, arguments[2]}},
                  offset);
}

template <IoDirection Way, IoPosition Where>
CallResult transferVector(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kMostParts = 1024;
  const auto [descriptor, vector, count, low, high, unused] = arguments;
  if (count > kMostParts) return -EINVAL;
  std::vector<AddressRange> parts(count);
  for (uint64_t part = 0; part < count; ++part)
    parts[part] = {GuestAddress{process.guest.word(vector, 2 * part)}, process.guest.word(vector, 2 * part + 1)};
  const uint64_t offset = process.guest.wordBytes == 8 ? low : low | high << 32;
  return transfer(process, descriptor, Way == IoDirection::Write, std::move(parts),
                  Where == IoPosition::Given ? std::optional(offset) : std::nullopt);
}

CallResult closeFile(Process& process, const CallArguments& arguments) {
  return process.descriptors.close(descriptorIn(arguments[0]));
}

CallResult seek(Process& process, const CallArguments& arguments) {
  const uint32_t descriptor = descriptorIn(arguments[0]);
  if (process.guest.wordBytes == 8 || !process.isLinux()) {
    return process.descriptors.seek(descriptor, process.guest.asSigned(arguments[1]), arguments[2]);
  }
  const CallResult offset =
      process.descriptors.seek(descriptor, static_cast<int64_t>(arguments[1] << 32 | arguments[2]), arguments[4]);
  if (offset >= 0) process.guest.store(arguments[3], 8, offset);
  return std::min<CallResult>(offset, 0);
}

/// For a call whose first argument must be an open descriptor.
template <CallResult (*Call)(Process&, const std::shared_ptr<OpenFile>&, const CallArguments&)>
CallResult onOpenFile(Process& process, const CallArguments& arguments) {
  const auto opened = process.descriptors.find(descriptorIn(arguments[0]));
  return opened ? Call(process, opened, arguments) : -EBADF;
}

CallResult duplicate(Process& process, const std::shared_ptr<OpenFile>& opened, const CallArguments& /*arguments*/) {
  return process.descriptors.add(Descriptors::Slot{opened});
}

CallResult duplicateOnto(Process& process, const CallArguments& arguments) {
  const uint32_t from = descriptorIn(arguments[0]), to = descriptorIn(arguments[1]);
  if (from == to || (arguments[2] & ~uint64_t{kOpenCloseOnExec}) != 0) return -EINVAL;
  const auto opened = process.descriptors.find(from);
  if (!opened || to >= process.descriptors.limit) return -EBADF;
  process.descriptors.close(to);
  return process.descriptors.add({opened, arguments[2] != 0}, to);
}

/// A process's own record locks never stand in its way, and there is no other process.
CallResult lockRecord(Process& process, const OpenFile& opened, bool onlyAsks, uint64_t request) {
  enum : uint8_t { ReadLock, WriteLock, Unlock };
  const uint64_t type = process.guest.load(request, 2);
  if (type > (onlyAsks ? WriteLock : Unlock)) return -EINVAL;
  if (onlyAsks) process.guest.store(request, 2, Unlock);
  return onlyAsks || type == Unlock || (type == ReadLock ? opened.canRead() : opened.canWrite()) ? 0 : -EBADF;
}

CallResult control(Process& process, const std::shared_ptr<OpenFile>& opened, const CallArguments& arguments) {
  enum : uint16_t { Duplicate, GetCloseFlag, SetCloseFlag, GetFlags, SetFlags, GetLock, SetLock, AwaitLock };
  enum : uint16_t { GetLock64 = 12, SetLock64, AwaitLock64, DuplicateClosing = 1030, SetPipeSize, GetPipeSize };
  constexpr uint32_t kSettable = kOpenAppend | kOpenNonBlocking;
  constexpr uint32_t kOnlyForOpening = kOpenCreate | kOpenExclusive | kOpenTruncate | kOpenCloseOnExec;
  const auto command = static_cast<uint32_t>(arguments[1]), value = static_cast<uint32_t>(arguments[2]);
  bool& closesOnExec = process.descriptors.slots()[descriptorIn(arguments[0])].closesOnExec;
  auto* pipe = dynamic_cast<PipeEnd*>(opened->file.get());
  switch (command) {
    case Duplicate:
    case DuplicateClosing:
      return value < process.descriptors.limit ? process.descriptors.add({opened, command != Duplicate}, value)
                                               : -EINVAL;
    case GetCloseFlag: return closesOnExec ? 1 : 0;
    case SetCloseFlag: closesOnExec = value % 2 != 0; return 0;
    case GetFlags: return opened->flags & ~kOnlyForOpening;
    case SetFlags: opened->flags = (opened->flags & ~kSettable) | (value & kSettable); return 0;
    case GetLock:
    case GetLock64: return lockRecord(process, *opened, true, arguments[2]);
    case SetLock:
    case SetLock64:
    case AwaitLock:
    case AwaitLock64: return lockRecord(process, *opened, false, arguments[2]);
    case SetPipeSize: return pipe != nullptr ? pipe->setCapacity(value) : -EBADF;
    case GetPipeSize: return pipe != nullptr ? pipe->capacity() : -EBADF;
    default: return process.unimplemented(fmt::format("fcntl's command {}", command), -EINVAL);
  }
}

CallResult controlDevice(Process& process, const std::shared_ptr<OpenFile>& opened, const CallArguments& arguments) {
  constexpr uint32_t kUnreadBytes = 0x541b, kSetNonBlocking = 0x5421;
  const auto request = static_cast<uint32_t>(arguments[1]);
  const auto* pipe = dynamic_cast<const PipeEnd*>(opened->file.get());
  if (request == kSetNonBlocking) {
    opened->flags &= ~kOpenNonBlocking;
    if (process.guest.load(arguments[2], 4) != 0) opened->flags |= kOpenNonBlocking;
    return 0;
  }
  // No stream is a terminal: the C library would buffer it differently, which would change the counters.
  if (request != kUnreadBytes || (pipe == nullptr && opened->file->kind != FileKind::Regular)) return -ENOTTY;
  process.guest.store(arguments[2], 4, pipe != nullptr ? pipe->unreadBytes() : opened->file->size() - opened->offset);
  return 0;
}

CallResult lockFile(Process& process, const std::shared_ptr<OpenFile>& opened, const CallArguments& arguments) {
  using enum OpenFile::Lock;
  constexpr uint64_t kShared = 1, kExclusive = 2, kNoWait = 4, kUnlock = 8;
  const uint64_t operation = arguments[1] & ~kNoWait;
  if (operation != kShared && operation != kExclusive && operation != kUnlock) return -EINVAL;
  opened->lock = None;
  if (operation == kUnlock) return 0;
  const auto attempt = [&process, opened,
                        wanted = operation == kShared ? Shared : Exclusive]() -> std::optional<CallResult> {
    for (const auto& [other, closesOnExec] : process.descriptors.slots()) {
      if (other && other->file == opened->file && other->lock != None && std::max(other->lock, wanted) == Exclusive)
        return std::nullopt;
    }
    opened->lock = wanted;
    return 0;
  };
  if ((arguments[1] & kNoWait) != 0) return attempt().value_or(-EWOULDBLOCK);
  return process.scheduler.wait({.purpose = "for a file's lock", .attempt = attempt, .restarts = true});
}

CallResult openPipe(Process& process, const CallArguments& arguments) {
  const auto flags = static_cast<uint32_t>(arguments[1]);
  if ((flags & ~(kOpenNonBlocking | kOpenCloseOnExec)) != 0)
    return process.unimplemented("this form of pipe2", -EINVAL);
  if (process.guest.writable(arguments[0], 8).empty()) return -EFAULT;
  const auto [readingEnd, writingEnd] = PipeEnd::makePair();
  readingEnd->inode = writingEnd->inode = process.sandbox.newInode();
  const CallResult reader = process.descriptors.add(Opened{readingEnd}, flags);
  const CallResult writer = process.descriptors.add(Opened{writingEnd}, flags | kOpenWriteOnly);
  if (writer < 0) {
    process.descriptors.close(reader);
    return writer;
  }
  process.guest.storeEach(arguments[0], 4, {static_cast<uint64_t>(reader), static_cast<uint64_t>(writer)});
  return 0;
}

CallResult openMemoryFile(Process& process, const CallArguments& arguments) {
  const std::shared_ptr<File> file = process.sandbox.makeNamelessFile(0);
  file->mode = 0777;
  return process.descriptors.add(Opened{file}, kOpenReadWrite | (arguments[1] % 2 != 0 ? kOpenCloseOnExec : 0U));
}

CallResult truncateFile(Process& process, const std::shared_ptr<OpenFile>& opened, const CallArguments& arguments) {
  return opened->canWrite() ? opened->file->resize(wideArgument(process, arguments, 1)) : -EINVAL;
}

CallResult allocate(Process& process, const std::shared_ptr<OpenFile>& opened, const CallArguments& arguments) {
  const uint64_t offset = wideArgument(process, arguments, 2);
  const uint64_t size = wideArgument(process, arguments, process.guest.wordBytes == 8 ? 3 : 4);
  if (arguments[1] != 0) return process.unimplemented("this form of fallocate", -EOPNOTSUPP);
  if (offset > INT64_MAX || size == 0 || size > INT64_MAX) return -EINVAL;
  if (!opened->canWrite()) return -EBADF;
  if (opened->file->kind != FileKind::Regular) return opened->file->kind == FileKind::Pipe ? -ESPIPE : -ENODEV;
  return offset + size > opened->file->size() ? opened->file->resize(offset + size) : 0;
}

/// Nothing is buffered, so there is nothing to flush.
CallResult synchronise(Process& /*process*/, const std::shared_ptr<OpenFile>& opened,
                       const CallArguments& /*arguments*/) {
  return opened->file->kind == FileKind::Regular || opened->file->kind == FileKind::Folder ? 0 : -EINVAL;
}

constexpr SystemCall kDescriptorCalls[] = {
    {"read", transferBuffer<IoDirection::Read, IoPosition::Current>},
    {"write", transferBuffer<IoDirection::Write, IoPosition::Current>},
    {"pread64", transferBuffer<IoDirection::Read, IoPosition::Given>},
    {"pwrite64", transferBuffer<IoDirection::Write, IoPosition::Given>},
    {"readv", transferVector<IoDirection::Read, IoPosition::Current>},
    {"writev", transferVector<IoDirection::Write, IoPosition::Current>},
    {"preadv", transferVector<IoDirection::Read, IoPosition::Given>},
    {"pwritev", transferVector<IoDirection::Write, IoPosition::Given>},
    {"close", closeFile},
    {"lseek", seek},
    {"dup", onOpenFile<duplicate>},
    {"dup3", duplicateOnto},
    {"fcntl", onOpenFile<control>},
    {"ioctl", onOpenFile<controlDevice>},
    {"flock", onOpenFile<lockFile>},
    {"pipe2", openPipe},
    {"memfd_create", openMemoryFile},
    {"ftruncate", onOpenFile<truncateFile>},
    {"fallocate", onOpenFile<allocate>},
    {"fsync", onOpenFile<synchronise>},
    {"fdatasync", onOpenFile<synchronise>},
    {"sync", returns<0>},
    {"fadvise64", returns<0>},
};

}  // namespace

std::span<const SystemCall> descriptorCalls() { return kDescriptorCalls; }

}  // namespace stickler::host
