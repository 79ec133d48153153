#include "host/descriptors.h"

#include <fmt/core.h>
#include <unistd.h>

#include "support/text.h"

namespace stickler::host {

using TransferKind = machine::HostTransfer::Kind;

Descriptors::Descriptors(machine::Machine& machine, Console& console, Sandbox& sandbox)
    : currentFolder(sandbox.workingFolder()),
      machine_(machine),
      sandbox_(sandbox),
      devices_{{"/dev/null", makeNullFile()},
               {"/dev/zero", makeZeroFile()},
               {"/dev/random", random},
               {"/dev/urandom", random},
               {"/dev/stdin", makeConsoleFile(console, Console::kInput)},
               {"/dev/stdout", makeConsoleFile(console, Console::kOutput)},
               {"/dev/stderr", makeConsoleFile(console, Console::kError)}} {
  for (const auto& [path, device] : devices_) device->inode = sandbox.newInode();
  open("/dev/stdin", 0);
  open("/dev/stdout", kOpenWriteOnly);
  open("/dev/stderr", kOpenWriteOnly);
}

std::shared_ptr<OpenFile> Descriptors::find(uint64_t descriptor) const {
  return descriptor < slots_.size() ? slots_[descriptor].opened : nullptr;
}

Path Descriptors::resolve(const std::string& name, int folder) const {
  // The host would stop at a zero byte, and so open another path than the one that we checked.
  if (name.empty() || name.find('\0') != std::string::npos) return {};
  if (folder == kCurrentFolder || name.starts_with('/')) return currentFolder / name;
  const auto opened = find(folder);
  return opened && opened->file->kind == FileKind::Folder ? opened->path / name : Path();
}

std::shared_ptr<OpenFile> Descriptors::findByPath(const Path& path) const {
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return nullptr;
  return find(parseNumber(path.filename().native()).value_or(kLimit));
}

Opened Descriptors::lookUp(const Path& path) {
  if (const auto opened = findByPath(path)) return {opened->file, 0, opened->path};
  const auto device = devices_.find(path);
  return device != devices_.end() ? Opened{device->second, 0, path} : sandbox_.find(path);
}

CallResult Descriptors::open(const Path& path, uint32_t flags, uint32_t mode, uint64_t lowest) {
  const auto opened = findByPath(path);

  if (opened && opened->path.empty()) return add(Opened{opened->file}, flags, lowest);
  // A file that has a name is opened by it, so that the sandbox checks the new flags.
  const Path& target = opened ? opened->path : path;
  return add(devices_.contains(target) ? lookUp(target) : sandbox_.open(target, flags, mode), flags, lowest);
}

void Descriptors::markTemporary(const Path& path) { temporaryNumbers_[path.lexically_normal()] = ++temporaryFiles_; }

std::string Descriptors::nameOf(const Path& path) {
  const auto temporary = [](unsigned number) { return fmt::format("(temporary file {})", number); };
  if (path.empty()) return temporary(++temporaryFiles_);
  for (Path part = path; part.has_relative_path(); part = part.parent_path()) {
    if (const auto found = temporaryNumbers_.find(part); found != temporaryNumbers_.end())
      return temporary(found->second) + path.native().substr(part.native().size());
  }
  const Path& working = sandbox_.workingFolder();
  return isUnder(path, working) ? path.lexically_relative(working) : path;
}

CallResult Descriptors::add(const Opened& opened, uint32_t flags, uint64_t lowest) {
  if (!opened.file) return opened.error;
  const auto file = std::make_shared<OpenFile>(OpenFile{opened.file, opened.path, flags});
  if (opened.file->kind == FileKind::Regular) file->name = nameOf(opened.path);
  return add({file, (flags & kOpenCloseOnExec) != 0}, lowest);
}

CallResult Descriptors::add(Slot slot, uint64_t lowest) {
  while (find(lowest)) ++lowest;
  if (lowest >= limit) return -EMFILE;
  slots_.resize(std::max(slots_.size(), lowest + 1));
  slots_[lowest] = std::move(slot);
  return static_cast<CallResult>(lowest);
}

CallResult Descriptors::close(uint64_t descriptor) {
  if (!find(descriptor)) return -EBADF;
  slots_[descriptor] = {};
  return 0;
}

/// Console reports the standard streams itself.
void Descriptors::notifyObserver(TransferKind kind, uint64_t descriptor, std::span<uint8_t> bytes,
                                 uint64_t offset) const {
  const OpenFile& opened = *slots_[descriptor].opened;
  if (opened.file->kind != FileKind::Regular) return;
  machine::HostTransfer transfer{kind,   static_cast<int>(descriptor),           bytes, opened.name,
                                 offset, machine_.memory.addressOf(bytes.data())};
  machine_.observer().onHostTransfer(transfer);
}

CallResult Descriptors::read(uint64_t descriptor, std::span<uint8_t> buffer, std::optional<uint64_t> offset) {
  const auto opened = find(descriptor);
  if (!opened || !opened->canRead()) return -EBADF;
  const uint64_t position = offset.value_or(opened->offset);
  const CallResult count = opened->file->read(position, buffer);
  if (count <= 0) return count;
  if (!offset) opened->offset += count;
  notifyObserver(TransferKind::Input, descriptor, buffer.first(count), position);
  return count;
}

CallResult Descriptors::write(uint64_t descriptor, std::span<uint8_t> bytes, std::optional<uint64_t> offset) {
  const auto opened = find(descriptor);
  if (!opened || !opened->canWrite()) return -EBADF;
  if (bytes.empty()) return 0;
  // On Linux, pwrite appends too.
  const uint64_t position = (opened->flags & kOpenAppend) != 0 ? opened->file->size() : offset.value_or(opened->offset);
  const CallResult count = opened->file->write(position, bytes);
  if (count <= 0) return count;
  if (!offset) opened->offset = position + count;
  notifyObserver(TransferKind::Output, descriptor, bytes.first(count), position);
  return count;
}

CallResult Descriptors::seek(uint64_t descriptor, int64_t distance, uint64_t whence) {
  const auto opened = find(descriptor);
  if (!opened) return -EBADF;
  if (whence > SEEK_HOLE) return -EINVAL;
  if (opened->file->kind == FileKind::Pipe) return -ESPIPE;
  if (opened->file->kind == FileKind::Device) return 0;
  uint64_t target = distance;
  if (whence == SEEK_CUR) target += opened->offset;
  if (whence == SEEK_END) target += opened->file->size();
  // No file shows a hole before its end.
  if (whence > SEEK_END && target >= opened->file->size()) return -ENXIO;
  if (whence == SEEK_HOLE) target = opened->file->size();
  if (target > INT64_MAX) return -EINVAL;
  opened->offset = target;
  return static_cast<CallResult>(target);
}

}  // namespace stickler::host
