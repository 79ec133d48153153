#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/sandbox.h"

namespace stickler::host {

/// What open() makes, and duplicates of its descriptor share.
struct OpenFile {
  struct Entry {
    std::string name;
    FileKind kind{};
    uint64_t inode = 0;
  };
  enum class Lock : uint8_t { None, Shared, Exclusive };

  std::shared_ptr<File> file;
  Path path;
  uint32_t flags = 0;
  /// For a folder, the index of the next entry.
  uint64_t offset = 0;
  std::vector<Entry> entries;
  /// As HostTransfer::file gives it.
  std::string name;
  /// From flock().
  Lock lock = Lock::None;

  bool canRead() const { return (flags & kOpenWriteOnly) == 0; }
  bool canWrite() const { return ((flags & kOpenWriteOnly) != 0) != ((flags & kOpenReadWrite) != 0); }
};

/// The guest's open files, which system calls, semihosting and HTIF share. The consoles start as 0, 1 and 2.
class Descriptors {
 public:
  static constexpr int kCurrentFolder = -100;
  static constexpr size_t kLimit = 1024;

  struct Slot {
    std::shared_ptr<OpenFile> opened;
    bool closesOnExec = false;
  };

  Descriptors(machine::Machine& machine, Console& console, Sandbox& sandbox);

  /// Null if it is not open.
  std::shared_ptr<OpenFile> find(uint64_t descriptor) const;
  std::span<Slot> slots() { return slots_; }
  /// Makes a name absolute, from an open folder or the current one. Empty if there is no such folder, or no name.
  Path resolve(const std::string& name, int folder = kCurrentFolder) const;
  /// As Sandbox::find, but with the devices and /dev/fd.
  Opened lookUp(const Path& path);

  CallResult open(const Path& path, uint32_t flags, uint32_t mode = Sandbox::kDefaultMode, uint64_t lowest = 0);
  /// Gives the lowest free descriptor from `lowest` up.
  CallResult add(Slot slot, uint64_t lowest = 0);
  CallResult add(const Opened& opened, uint32_t flags, uint64_t lowest = 0);
  CallResult close(uint64_t descriptor);
  /// Without an offset, these use and move the file's own.
  CallResult read(uint64_t descriptor, std::span<uint8_t> buffer, std::optional<uint64_t> offset = {});
  CallResult write(uint64_t descriptor, std::span<uint8_t> bytes, std::optional<uint64_t> offset = {});
  CallResult seek(uint64_t descriptor, int64_t distance, uint64_t whence);

  /// The guest made this name up, so another build of it would have chosen another.
  void markTemporary(const Path& path);

  Path currentFolder;
  /// RLIMIT_NOFILE.
  uint64_t limit = kLimit;
  const std::shared_ptr<File> random = makeRandomFile();

 private:
  /// For /dev/fd/N or /proc/self/fd/N. Null for any other path, or if N is not open.
  std::shared_ptr<OpenFile> findByPath(const Path& path) const;
  std::string nameOf(const Path& path);
  void notifyObserver(machine::HostTransfer::Kind kind, uint64_t descriptor, std::span<uint8_t> bytes,
                      uint64_t offset) const;

  machine::Machine& machine_;
  Sandbox& sandbox_;
  std::map<Path, std::shared_ptr<File>> devices_;
  std::vector<Slot> slots_;
  std::map<Path, unsigned> temporaryNumbers_;
  unsigned temporaryFiles_ = 0;
};

}  // namespace stickler::host
