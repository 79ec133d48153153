// System calls on names, folders and the status of files.

#include <sys/stat.h>

#include <algorithm>

#include "host/calls.h"
#include "support/bits.h"

namespace stickler::host {
namespace {

constexpr uint64_t kBlockBytes = 4096, kSectorBytes = 512;
constexpr uint64_t kEmptyPath = 0x1000;

Path pathAt(Process& process, uint64_t folder, uint64_t name) {
  return process.descriptors.resolve(process.guest.text(name), static_cast<int>(folder));
}

Opened findOpen(Process& process, uint64_t descriptor) {
  if (static_cast<int>(descriptor) == Descriptors::kCurrentFolder)
    return process.descriptors.lookUp(process.descriptors.currentFolder);
  const auto opened = process.descriptors.find(descriptorIn(descriptor));
  return opened ? Opened{opened->file, 0, opened->path} : Opened{.error = -EBADF};
}

/// With AT_EMPTY_PATH and no name, it is the folder argument that is meant, which may be any open file.
Opened findAt(Process& process, uint64_t folder, uint64_t name, uint64_t flags = 0) {
  if ((flags & kEmptyPath) != 0 && (name == 0 || process.guest.load(name, 1) == 0)) return findOpen(process, folder);
  return process.descriptors.lookUp(pathAt(process, folder, name));
}

/// mkstemp and mkdtemp make a name from the clock or from random bytes, and try it at once.
bool nameIsMadeUp(const Process& process) {
  return process.previousCall.starts_with("clock_gettime") || process.previousCall == "getrandom";
}

/// newlib passes on its own values for these flags.
uint32_t translateNewlibFlags(uint32_t flags) {
  constexpr std::pair<uint32_t, uint32_t> kFlags[] = {{1, kOpenWriteOnly},    {2, kOpenReadWrite},
                                                      {8, kOpenAppend},       {0x200, kOpenCreate},
                                                      {0x400, kOpenTruncate}, {0x800, kOpenExclusive}};
  const bool hasLinuxValues = (flags & kOpenCreate) != 0;
  uint32_t translated = 0;
  for (const auto& [theirs, ours] : kFlags) translated |= (flags & theirs) != 0 ? ours : 0;
  return hasLinuxValues ? flags : translated;
}

/// pthread_getattr_np finds the first thread's stack there.
CallResult openMappingList(Process& process, uint32_t flags) {
  if ((flags & (kOpenWriteOnly | kOpenReadWrite)) != 0) return -EACCES;
  const std::shared_ptr<File> file = process.sandbox.makeNamelessFile(0444);
  std::string text = process.memory.describe();
  const CallResult written = file->write(0, {reinterpret_cast<uint8_t*>(text.data()), text.size()});
  return written < 0 ? written : process.descriptors.add(Opened{file}, flags);
}

CallResult openAt(Process& process, const CallArguments& arguments) {
  auto flags = static_cast<uint32_t>(arguments[2]);
  if (!process.isLinux() && process.usesNewlib()) flags = translateNewlibFlags(flags);
  const Path path = pathAt(process, arguments[0], arguments[1]);
  if (path == "/proc/self/maps") return openMappingList(process, flags);
  if ((flags & kOpenExclusive) != 0 && nameIsMadeUp(process)) process.descriptors.markTemporary(path);
  return process.descriptors.open(path, flags, static_cast<uint32_t>(arguments[3]));
}

CallResult truncateAt(Process& process, const CallArguments& arguments) {
  const Path path = pathAt(process, Descriptors::kCurrentFolder, arguments[0]);
  const Opened opened = process.sandbox.open(path, kOpenWriteOnly);
  return opened.file ? opened.file->resize(wideArgument(process, arguments, 1)) : opened.error;
}

/// What a guest may learn of a file. Owners and times are made up, so that runs agree on every host.
struct FileStatus {
  uint64_t mode, size, sectors;
  uint64_t seconds = Guest::dateAtReset() / kSecond;

  explicit FileStatus(const File& file)
      : mode(uint64_t{raw(file.kind)} << 12 | file.mode),
        size(file.size()),
        sectors(alignUp(size, kBlockBytes) / kSectorBytes) {}
};

CallResult storeStatus(Process& process, const Opened& found, uint64_t out) {
  if (!found.file) return found.error;
  const FileStatus status(*found.file);
  process.guest.storeEach(out, 8, {1, found.file->inode});
  process.guest.storeEach(out + 16, 4, {status.mode, found.file->links, kUserId, kUserId});
  process.guest.storeEach(out + 32, 8, {0, 0, status.size, kBlockBytes, status.sectors});
  process.guest.storeEach(out + 72, process.guest.wordBytes, {status.seconds, 0, status.seconds, 0, status.seconds, 0});
  return 0;
}

CallResult statusAt(Process& process, const CallArguments& arguments) {
  return storeStatus(process, findAt(process, arguments[0], arguments[1], arguments[3]), arguments[2]);
}

CallResult statusOfOpen(Process& process, const CallArguments& arguments) {
  return storeStatus(process, findOpen(process, arguments[0]), arguments[1]);
}

CallResult extendedStatus(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kBasicFields = 0x7ff, kBytes = 256;
  const Opened found = findAt(process, arguments[0], arguments[1], arguments[2]);
  if (!found.file) return found.error;
  const FileStatus status(*found.file);
  const uint64_t out = arguments[4];
  process.guest.clear(out, kBytes);
  process.guest.storeEach(out, 4, {kBasicFields, kBlockBytes, 0, 0, found.file->links, kUserId, kUserId, status.mode});
  process.guest.storeEach(out + 32, 8,
                          {found.file->inode, status.size, status.sectors, 0, status.seconds, 0, status.seconds, 0,
                           status.seconds, 0, status.seconds});
  return 0;
}

/// The guest owns every file, so the owner's permissions count.
CallResult accessAt(Process& process, const CallArguments& arguments) {
  const Opened found = findAt(process, arguments[0], arguments[1]);
  if (!found.file) return found.error;
  return (arguments[2] << 6 & S_IRWXU & ~found.file->mode) == 0 ? 0 : -EACCES;
}

CallResult changeMode(Process& process, const Opened& found, uint64_t mode) {
  return found.file ? process.sandbox.changeMode(found.file, found.path, static_cast<uint32_t>(mode)) : found.error;
}

CallResult changeModeAt(Process& process, const CallArguments& arguments) {
  return changeMode(process, findAt(process, arguments[0], arguments[1]), arguments[2]);
}

CallResult changeModeOfOpen(Process& process, const CallArguments& arguments) {
  return changeMode(process, findOpen(process, arguments[0]), arguments[1]);
}

CallResult changeOwnerAt(Process& process, const CallArguments& arguments) {
  const auto staysOwn = [](uint32_t id) { return id == kUserId || id == UINT32_MAX; };
  const CallResult error = findAt(process, arguments[0], arguments[1], arguments[4]).error;
  return error != 0 || (staysOwn(arguments[2]) && staysOwn(arguments[3])) ? error : -EPERM;
}

CallResult changeOwnerOfOpen(Process& process, const CallArguments& arguments) {
  return changeOwnerAt(process, {arguments[0], 0, arguments[1], arguments[2], kEmptyPath});
}

/// The times that a guest sees are made up, so setting them does nothing.
CallResult changeTimesAt(Process& process, const CallArguments& arguments) {
  return findAt(process, arguments[0], arguments[1], kEmptyPath).error;
}

CallResult setUmask(Process& process, const CallArguments& arguments) {
  return process.sandbox.setUmask(static_cast<uint32_t>(arguments[0]));
}

/// Links are always followed, so the only one is /proc/self/exe, which the dynamic loader reads for $ORIGIN. A static
/// program does not get it: glibc reads it at start-up, and the counters would depend on the program's path.
CallResult readLinkAt(Process& process, const CallArguments& arguments) {
  const Path path = pathAt(process, arguments[0], arguments[1]);
  if (path == "/proc/self/exe" && process.loader.size != 0) {
    std::error_code ignored;
    const std::string target = std::filesystem::canonical(process.program.path, ignored);
    const std::span<uint8_t> out = process.guest.writable(arguments[2], std::min(arguments[3], target.size()));
    std::copy_n(target.begin(), out.size(), out.begin());
    return std::ssize(out);
  }
  const CallResult error = process.descriptors.lookUp(path).error;
  return error != 0 ? error : -EINVAL;
}

CallResult refuseLink(Process& process, const CallArguments& /*arguments*/) {
  return process.unimplemented("making links", -EPERM);
}

CallResult makeFolderAt(Process& process, const CallArguments& arguments) {
  const Path path = pathAt(process, arguments[0], arguments[1]);
  const auto mode = static_cast<uint32_t>(arguments[2]);
  if (mode == S_IRWXU && nameIsMadeUp(process)) process.descriptors.markTemporary(path);
  return process.sandbox.makeFolder(path, mode);
}

CallResult unlinkAt(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kRemoveFolder = 0x200;
  return process.sandbox.remove(pathAt(process, arguments[0], arguments[1]), (arguments[2] & kRemoveFolder) != 0);
}

CallResult renameWithFlags(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kNoReplace = 1;
  if (arguments[4] > kNoReplace) return process.unimplemented("this form of renameat2", -EINVAL);
  return process.sandbox.rename(pathAt(process, arguments[0], arguments[1]),
                                pathAt(process, arguments[2], arguments[3]), arguments[4] != kNoReplace);
}

CallResult renameAt(Process& process, const CallArguments& arguments) {
  return renameWithFlags(process, {arguments[0], arguments[1], arguments[2], arguments[3]});
}

CallResult enterFolder(Process& process, const Opened& found) {
  if (!found.file || found.file->kind != FileKind::Folder) return found.file ? -ENOTDIR : found.error;
  process.descriptors.currentFolder = found.path;
  return 0;
}

CallResult changeFolder(Process& process, const CallArguments& arguments) {
  return enterFolder(process, findAt(process, Descriptors::kCurrentFolder, arguments[0]));
}

CallResult changeToOpenFolder(Process& process, const CallArguments& arguments) {
  return enterFolder(process, findOpen(process, arguments[0]));
}

CallResult currentFolder(Process& process, const CallArguments& arguments) {
  const std::string& name = process.descriptors.currentFolder.native();
  if (name.size() >= arguments[1]) return -ERANGE;
  process.guest.storeText(arguments[0], name);
  return std::ssize(name) + 1;
}

CallResult readFolder(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kHeaderBytes = 19;
  const auto opened = process.descriptors.find(descriptorIn(arguments[0]));
  if (!opened || opened->file->kind != FileKind::Folder) return opened ? -ENOTDIR : -EBADF;
  if (opened->offset == 0) {
    opened->entries = {{".", FileKind::Folder, opened->file->inode}, {"..", FileKind::Folder, 1}};
    for (const auto& [name, file] : process.sandbox.list(opened->path))
      opened->entries.push_back({name, file->kind, file->inode});
  }
  uint64_t used = 0;
  for (; opened->offset < opened->entries.size(); ++opened->offset) {
    const auto& [name, kind, inode] = opened->entries[opened->offset];
    const uint64_t bytes = alignUp(kHeaderBytes + name.size() + 1, 8);
    if (used + bytes > arguments[2]) return used != 0 ? static_cast<CallResult>(used) : -EINVAL;
    const uint64_t out = arguments[1] + std::exchange(used, used + bytes);
    process.guest.storeEach(out, 8, {inode, opened->offset + 1, bytes | uint64_t{raw(kind)} << 16});
    process.guest.storeText(out + kHeaderBytes, name);
  }
  return static_cast<CallResult>(used);
}

/// An older call, which lacks the first argument of the one that replaced it, and its flags.
template <auto Call, size_t Count>
CallResult inCurrentFolder(Process& process, const CallArguments& arguments) {
  CallArguments shifted{static_cast<uint64_t>(Descriptors::kCurrentFolder)};
  std::copy_n(arguments.begin(), Count, shifted.begin() + 1);
  return Call(process, shifted);
}

constexpr SystemCall kPathCalls[] = {
    {"openat", openAt},
    {"truncate", truncateAt},
    {"newfstatat", statusAt},
    {"fstat", statusOfOpen},
    {"statx", extendedStatus},
    {"faccessat", accessAt},
    {"faccessat2", accessAt},
    {"fchmod", changeModeOfOpen},
    {"fchmodat", changeModeAt},
    {"fchown", changeOwnerOfOpen},
    {"fchownat", changeOwnerAt},
    {"utimensat", changeTimesAt},
    {"utimensat_time64", changeTimesAt},
    {"umask", setUmask},
    {"readlinkat", readLinkAt},
    {"symlinkat", refuseLink},
    {"linkat", refuseLink},
    {"mkdirat", makeFolderAt},
    {"unlinkat", unlinkAt},
    {"renameat", renameAt},
    {"renameat2", renameWithFlags},
    {"chdir", changeFolder},
    {"fchdir", changeToOpenFolder},
    {"getcwd", currentFolder},
    {"getdents64", readFolder},
    {"open", inCurrentFolder<openAt, 3>},
    {"unlink", inCurrentFolder<unlinkAt, 1>},
    {"mkdir", inCurrentFolder<makeFolderAt, 2>},
    {"access", inCurrentFolder<accessAt, 2>},
    {"stat", inCurrentFolder<statusAt, 2>},
    {"lstat", inCurrentFolder<statusAt, 2>},
};

}  // namespace

std::span<const SystemCall> pathCalls() { return kPathCalls; }

}  // namespace stickler::host
