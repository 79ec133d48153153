#include <sys/stat.h>

#include "host/process.h"
#include "support/bits.h"

namespace stickler::host {
namespace {

constexpr uint64_t kBlockBytes = 4096, kSectorBytes = 512;

uint32_t descriptorIn(uint64_t argument) { return static_cast<uint32_t>(argument); }

Path pathAt(Process& process, uint64_t folder, uint64_t name) {
  return process.descriptors.resolve(process.guest.text(name), static_cast<int>(folder));
}

/// A 32-bit guest passes it in two registers.
uint64_t offsetAt(const Process& process, const Arguments& arguments, size_t index) {
  return process.guest.wordBytes == 8 ? arguments[index] : arguments[index] | arguments[index + 1] << 32;
}

Result readInto(Process& process, uint64_t descriptor, uint64_t address, uint64_t size,
                std::optional<uint64_t> offset) {
  return process.descriptors.read(descriptorIn(descriptor), process.guest.writable(address, size), offset);
}

Result writeFrom(Process& process, uint64_t descriptor, uint64_t address, uint64_t size,
                 std::optional<uint64_t> offset) {
  return process.descriptors.write(descriptorIn(descriptor), process.guest.readable(address, size), offset);
}

template <auto Transfer>
Result transferHere(Process& process, const Arguments& arguments) {
  return Transfer(process, arguments[0], arguments[1], arguments[2], std::nullopt);
}

template <auto Transfer>
Result transferAt(Process& process, const Arguments& arguments) {
  return Transfer(process, arguments[0], arguments[1], arguments[2], offsetAt(process, arguments, 3));
}

template <auto Transfer>
Result transferVector(Process& process, const Arguments& arguments) {
  constexpr uint64_t kMostParts = 1024;
  if (arguments[2] > kMostParts) return -EINVAL;
  Result total = 0;
  for (uint64_t part = 0; part < arguments[2]; ++part) {
    const uint64_t size = process.guest.word(arguments[1], 2 * part + 1);
    const Result count =
        Transfer(process, arguments[0], process.guest.word(arguments[1], 2 * part), size, std::nullopt);
    if (count < 0) return total != 0 ? total : count;
    total += count;
    if (static_cast<uint64_t>(count) < size) break;
  }
  return total;
}

Result openAt(Process& process, const Arguments& arguments) {
  auto flags = static_cast<uint32_t>(arguments[2]);
  if (process.usesNewlib()) {
    // newlib passes on its own values for these flags.
    constexpr std::pair<uint32_t, uint32_t> kFlags[] = {{1, kOpenWriteOnly},    {2, kOpenReadWrite},
                                                        {8, kOpenAppend},       {0x200, kOpenCreate},
                                                        {0x400, kOpenTruncate}, {0x800, kOpenExclusive}};
    const bool hasLinuxValues = (flags & kOpenCreate) != 0;
    uint32_t translated = 0;
    for (const auto& [theirs, ours] : kFlags) translated |= (flags & theirs) != 0 ? ours : 0;
    if (!hasLinuxValues) flags = translated;
  }
  return process.descriptors.open(pathAt(process, arguments[0], arguments[1]), flags);
}

Result closeFile(Process& process, const Arguments& arguments) {
  return process.descriptors.close(descriptorIn(arguments[0]));
}

Result seek(Process& process, const Arguments& arguments) {
  const uint32_t descriptor = descriptorIn(arguments[0]);
  if (process.guest.wordBytes == 8 || !process.isLinux()) {
    return process.descriptors.seek(descriptor, process.guest.asSigned(arguments[1]), arguments[2]);
  }
  const Result offset =
      process.descriptors.seek(descriptor, static_cast<int64_t>(arguments[1] << 32 | arguments[2]), arguments[4]);
  if (offset >= 0) process.guest.store(arguments[3], 8, offset);
  return std::min<Result>(offset, 0);
}

Result duplicate(Process& process, uint64_t descriptor, uint64_t lowest) {
  const auto opened = process.descriptors.find(descriptorIn(descriptor));
  return opened ? process.descriptors.add(opened, descriptorIn(lowest)) : -EBADF;
}

Result duplicateAnywhere(Process& process, const Arguments& arguments) { return duplicate(process, arguments[0], 0); }

Result duplicateOnto(Process& process, const Arguments& arguments) {
  if (arguments[0] == arguments[1]) return -EINVAL;
  if (process.descriptors.find(descriptorIn(arguments[0]))) process.descriptors.close(descriptorIn(arguments[1]));
  return duplicate(process, arguments[0], arguments[1]);
}

Result control(Process& process, const Arguments& arguments) {
  enum : uint16_t {
    Duplicate,
    GetCloseFlag,
    SetCloseFlag,
    GetFlags,
    SetFlags,
    SetLock = 6,
    AwaitLock,
    DuplicateClosing = 1030
  };
  const auto opened = process.descriptors.find(descriptorIn(arguments[0]));
  if (!opened) return -EBADF;
  switch (arguments[1]) {
    case Duplicate:
    case DuplicateClosing: return duplicate(process, arguments[0], arguments[2]);
    case GetFlags: return opened->flags & (kOpenWriteOnly | kOpenReadWrite | kOpenAppend);
    case SetFlags: opened->flags = (opened->flags & ~kOpenAppend) | (arguments[2] & kOpenAppend); return 0;
    case GetCloseFlag:
    case SetCloseFlag:
    case SetLock:
    case AwaitLock: return 0;
    default: return -EINVAL;
  }
}

Result openPipe(Process& process, const Arguments& arguments) {
  const std::shared_ptr<File> pipe = makePipe(process.sandbox.quota());
  const Result reader = process.descriptors.add(std::make_shared<OpenFile>(OpenFile{pipe}));
  const Result writer = process.descriptors.add(std::make_shared<OpenFile>(OpenFile{pipe, {}, kOpenWriteOnly}));
  if (writer >= 0)
    process.guest.storeEach(arguments[0], 4, {static_cast<uint64_t>(reader), static_cast<uint64_t>(writer)});
  return std::min<Result>(writer, 0);
}

Result truncateFile(Process& process, const Arguments& arguments) {
  const auto opened = process.descriptors.find(descriptorIn(arguments[0]));
  if (!opened) return -EBADF;
  return opened->canWrite() ? opened->file->resize(offsetAt(process, arguments, 1)) : -EINVAL;
}

/// What a guest may learn of a file. Owners and times are made up, so that runs agree on every host.
struct Status {
  uint64_t inode, mode, size, sectors;
  uint64_t seconds = Guest::dateAtReset() / Guest::kNanosecondsPerSecond;

  Status(const Process& process, const Path& path, FileKind kind, uint64_t bytes)
      : inode(std::hash<std::string>{}(path.lexically_proximate(process.sandbox.workingFolder())) % INT32_MAX + 1),
        mode(kind == FileKind::Folder ? S_IFDIR | 0755 : (kind == FileKind::Regular ? S_IFREG : S_IFIFO) | 0644),
        size(bytes),
        sectors(alignUp(bytes, kBlockBytes) / kSectorBytes) {}
};

/// With no name, it is the folder argument that is asked about, which may be any open file.
Opened findAt(Process& process, uint64_t folder, uint64_t name) {
  if (name != 0 && process.guest.load(name, 1) != 0) return process.descriptors.lookUp(pathAt(process, folder, name));
  const auto opened = process.descriptors.find(descriptorIn(folder));
  return opened ? Opened{opened->file, 0, opened->path} : Opened{.error = name != 0 ? -ENOENT : -EBADF};
}

Result statusAt(Process& process, const Arguments& arguments) {
  const Opened found = findAt(process, arguments[0], arguments[1]);
  if (!found.file) return found.error;
  const Status status(process, found.path, found.file->kind(), found.file->size());
  const uint64_t out = arguments[2];
  process.guest.storeEach(out, 8, {1, status.inode});
  process.guest.storeEach(out + 16, 4, {status.mode, 1, Process::kUser, Process::kUser});
  process.guest.storeEach(out + 32, 8, {0, 0, status.size, kBlockBytes, status.sectors});
  process.guest.storeEach(out + 72, process.guest.wordBytes, {status.seconds, 0, status.seconds, 0, status.seconds, 0});
  return 0;
}

Result statusOfOpen(Process& process, const Arguments& arguments) {
  return statusAt(process, {arguments[0], 0, arguments[1]});
}

Result extendedStatus(Process& process, const Arguments& arguments) {
  constexpr uint64_t kBasicFields = 0x7ff, kBytes = 256;
  const Opened found = findAt(process, arguments[0], arguments[1]);
  if (!found.file) return found.error;
  const Status status(process, found.path, found.file->kind(), found.file->size());
  const uint64_t out = arguments[4];
  process.guest.clear(out, kBytes);
  process.guest.storeEach(out, 4, {kBasicFields, kBlockBytes, 0, 0, 1, Process::kUser, Process::kUser, status.mode});
  process.guest.storeEach(out + 32, 8,
                          {status.inode, status.size, status.sectors, 0, status.seconds, 0, status.seconds, 0,
                           status.seconds, 0, status.seconds});
  return 0;
}

Result accessAt(Process& process, const Arguments& arguments) {
  return process.descriptors.lookUp(pathAt(process, arguments[0], arguments[1])).error;
}

/// A guest sees through every link, so nothing is one.
Result readLinkAt(Process& process, const Arguments& arguments) {
  const Path path = pathAt(process, arguments[0], arguments[1]);
  const Path& working = process.sandbox.workingFolder();
  // realpath() asks about each folder above the working one too.
  if (std::ranges::mismatch(path, working).in1 == path.end()) return -EINVAL;
  const Result error = accessAt(process, arguments);
  return error != 0 ? error : -EINVAL;
}

Result makeFolderAt(Process& process, const Arguments& arguments) {
  return process.sandbox.makeFolder(pathAt(process, arguments[0], arguments[1]));
}

Result unlinkAt(Process& process, const Arguments& arguments) {
  constexpr uint64_t kRemoveFolder = 0x200;
  return process.sandbox.remove(pathAt(process, arguments[0], arguments[1]), (arguments[2] & kRemoveFolder) != 0);
}

Result renameAt(Process& process, const Arguments& arguments) {
  return process.sandbox.rename(pathAt(process, arguments[0], arguments[1]),
                                pathAt(process, arguments[2], arguments[3]));
}

Result renameWithFlags(Process& process, const Arguments& arguments) {
  return arguments[4] == 0 ? renameAt(process, arguments) : -EINVAL;
}

Result changeFolder(Process& process, const Arguments& arguments) {
  const Opened found = process.descriptors.lookUp(pathAt(process, arguments[0], arguments[1]));
  if (!found.file || found.file->kind() != FileKind::Folder) return found.file ? -ENOTDIR : found.error;
  process.descriptors.currentFolder = found.path;
  return 0;
}

Result currentFolder(Process& process, const Arguments& arguments) {
  const std::string& name = process.descriptors.currentFolder.native();
  if (name.size() >= arguments[1]) return -ERANGE;
  process.guest.storeText(arguments[0], name);
  return std::ssize(name) + 1;
}

Result readFolder(Process& process, const Arguments& arguments) {
  constexpr uint64_t kHeaderBytes = 19;
  const auto opened = process.descriptors.find(descriptorIn(arguments[0]));
  if (!opened || opened->file->kind() != FileKind::Folder) return opened ? -ENOTDIR : -EBADF;
  if (opened->offset == 0) {
    opened->entries = {{".", FileKind::Folder}, {"..", FileKind::Folder}};
    for (const auto& entry : process.sandbox.list(opened->path)) opened->entries.emplace_back(entry);
  }
  uint64_t used = 0;
  for (; opened->offset < opened->entries.size(); ++opened->offset) {
    const auto& [name, kind] = opened->entries[opened->offset];
    const uint64_t bytes = alignUp(kHeaderBytes + name.size() + 1, 8);
    if (used + bytes > arguments[2]) return used != 0 ? static_cast<Result>(used) : -EINVAL;
    const uint64_t out = arguments[1] + std::exchange(used, used + bytes);
    const uint64_t inode = Status(process, opened->path / name, kind, 0).inode;
    process.guest.storeEach(out, 8, {inode, opened->offset + 1, bytes | uint64_t{raw(kind)} << 16});
    process.guest.storeText(out + kHeaderBytes, name);
  }
  return static_cast<Result>(used);
}

/// An older call, which lacks the first argument of the one that replaced it.
template <auto Call>
Result inCurrentFolder(Process& process, const Arguments& arguments) {
  return Call(process, {static_cast<uint64_t>(Descriptors::kCurrentFolder), arguments[0], arguments[1], arguments[2]});
}

Result unlinkHere(Process& process, const Arguments& arguments) {
  return inCurrentFolder<unlinkAt>(process, {arguments[0]});
}

constexpr SystemCall kCalls[] = {
    {64, "write", transferHere<writeFrom>},
    {63, "read", transferHere<readInto>},
    {17, "getcwd", currentFolder},
    {23, "dup", duplicateAnywhere},
    {24, "dup3", duplicateOnto},
    {25, "fcntl", control},
    // Were a console a terminal, the C library would buffer it otherwise, and the counters would depend on that.
    {29, "ioctl", answer<-ENOTTY>},
    {32, "flock", answer<0>},
    {34, "mkdirat", makeFolderAt},
    {35, "unlinkat", unlinkAt},
    {36, "symlinkat", answer<-EPERM>},
    {37, "linkat", answer<-EPERM>},
    {38, "renameat", renameAt},
    {46, "ftruncate", truncateFile},
    {48, "faccessat", accessAt},
    {49, "chdir", inCurrentFolder<changeFolder>},
    // The modes and times that a guest sees are made up, so setting them does nothing.
    {52, "fchmod", answer<0>},
    {53, "fchmodat", answer<0>},
    {88, "utimensat", answer<0>},
    {56, "openat", openAt},
    {57, "close", closeFile},
    {59, "pipe2", openPipe},
    {61, "getdents64", readFolder},
    {62, "lseek", seek},
    {65, "readv", transferVector<readInto>},
    {66, "writev", transferVector<writeFrom>},
    {67, "pread64", transferAt<readInto>},
    {68, "pwrite64", transferAt<writeFrom>},
    // Libraries answer these two by copying for themselves.
    {71, "sendfile", answer<-ENOSYS>},
    {285, "copy_file_range", answer<-ENOSYS>},
    {78, "readlinkat", readLinkAt},
    {79, "fstatat", statusAt},
    {80, "fstat", statusOfOpen},
    {82, "fsync", answer<0>},
    {83, "fdatasync", answer<0>},
    {166, "umask", answer<022>},
    {276, "renameat2", renameWithFlags},
    {291, "statx", extendedStatus},
    {439, "faccessat2", accessAt},
    {1024, "open", inCurrentFolder<openAt>},
    {1026, "unlink", unlinkHere},
    {1030, "mkdir", inCurrentFolder<makeFolderAt>},
    {1033, "access", inCurrentFolder<accessAt>},
    {1038, "stat", inCurrentFolder<statusAt>},
    {1039, "lstat", inCurrentFolder<statusAt>},
};

}  // namespace

std::span<const SystemCall> fileCalls() { return kCalls; }

}  // namespace stickler::host
