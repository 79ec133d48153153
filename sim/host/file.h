#pragma once

#include <poll.h>

#include <cerrno>
#include <memory>
#include <span>

#include "host/console.h"

namespace stickler::host {

/// A count or a descriptor, or else a negated errno value. Guests and hosts all use Linux's generic numbers.
using CallResult = int64_t;

/// From what one of the host's own calls has just returned.
inline CallResult resultOf(int64_t returned) { return returned < 0 ? -errno : returned; }

/// The values are those of a directory entry's type.
enum class FileKind : uint8_t { Pipe = 1, Device = 2, Folder = 4, Regular = 8 };

/// Something that a guest can open. There is one for each inode, however many names and descriptors it has.
class File {
 public:
  static constexpr uint16_t kCanRead = POLLIN | POLLRDNORM, kCanWrite = POLLOUT | POLLWRNORM;

  File(FileKind fileKind, uint32_t permissions) : kind(fileKind), mode(permissions) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File() = default;

  const FileKind kind;
  /// The permission bits.
  uint32_t mode;
  uint32_t links = kind == FileKind::Folder ? 2 : 1;
  uint64_t inode = 0;

  virtual uint64_t size() const { return 0; }
  /// Pipes and devices take no notice of the offset. These two give EAGAIN in place of waiting.
  virtual CallResult read(uint64_t /*offset*/, std::span<uint8_t> /*buffer*/) {
    return kind == FileKind::Folder ? -EISDIR : 0;
  }
  virtual CallResult write(uint64_t /*offset*/, std::span<uint8_t> bytes) { return std::ssize(bytes); }
  virtual CallResult resize(uint64_t /*size*/) { return kind == FileKind::Folder ? -EISDIR : -EINVAL; }
  /// As poll reports them.
  virtual uint16_t events() const { return kCanRead | kCanWrite; }
};

/// It is always ready, as reading it waits for the host's input.
std::shared_ptr<File> makeConsoleFile(Console& console, int stream);
std::shared_ptr<File> makeNullFile();
std::shared_ptr<File> makeZeroFile();
/// The same bytes on every run.
std::shared_ptr<File> makeRandomFile();

}  // namespace stickler::host
