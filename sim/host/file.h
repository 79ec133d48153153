#pragma once

#include <cerrno>
#include <memory>
#include <span>

#include "host/console.h"
#include "support/files.h"

namespace stickler::host {

/// A count or a descriptor, or else a negated errno value. Guests and hosts all use Linux's generic numbers.
using Result = int64_t;

/// From what one of the host's own calls has just returned.
inline Result resultOf(int64_t returned) { return returned < 0 ? -errno : returned; }

/// The values are those of a directory entry's type.
enum class FileKind : uint8_t { Stream = 1, Folder = 4, Regular = 8 };

/// Something that a guest can open. A stream takes no notice of offsets.
class File {
 public:
  virtual ~File() = default;

  virtual FileKind kind() const { return FileKind::Stream; }
  virtual uint64_t size() const { return 0; }
  virtual Result read(uint64_t /*offset*/, std::span<uint8_t> /*buffer*/) { return 0; }
  virtual Result write(uint64_t /*offset*/, std::span<uint8_t> bytes) { return std::ssize(bytes); }
  virtual Result resize(uint64_t /*size*/) { return -EINVAL; }
};

/// How many more bytes the guest's private files and pipes may hold.
using Quota = std::shared_ptr<uint64_t>;

std::shared_ptr<File> makeHostFile(Descriptor descriptor);
std::shared_ptr<File> makePrivateFile(Quota quota);
std::shared_ptr<File> makePipe(Quota quota);
std::shared_ptr<File> makeFolder();
std::shared_ptr<File> makeConsoleFile(Console& console, int stream);
std::shared_ptr<File> makeZeroFile();
/// The same bytes on every run.
std::shared_ptr<File> makeRandomFile();

}  // namespace stickler::host
