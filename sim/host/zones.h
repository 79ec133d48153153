#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "support/types.h"

namespace stickler::host {

using Path = std::filesystem::path;

bool isUnder(const Path& path, const Path& folder);

struct Grants {
  /// Besides the working folder.
  std::vector<Path> readable;
  std::vector<Path> writable;
  /// Even the writable folders get only private changes.
  bool keepsPrivate = false;
};

/// What a guest may do at a path. From Sysroot on, it sees the host's files.
enum class Zone : uint8_t {
  Forbidden,
  /// /tmp, which is all private.
  Scratch,
  /// Nothing may change.
  Sysroot,
  /// Changes are private.
  Readable,
  Writable,
};

/// The folders that a guest was granted. Paths are absolute.
class Zones {
 public:
  static constexpr const char* kScratch = "/tmp";

  /// The sysroot may be empty. Throws a UserError if a folder does not exist.
  Zones(const Grants& grants, const Path& sysroot);

  const Path& workingFolder() const { return workingFolder_; }
  /// The path has no symbolic link in it.
  Zone at(const Path& path) const;
  /// It is a writable folder or holds the sysroot, so to remove, move or replace it would change what is not granted.
  bool isPinned(const Path& path) const;
  /// Whether it is one of the folders that hold a granted one, and is not granted itself.
  bool leadsToGrant(const Path& path) const;
  /// C libraries probe such folders as /etc, and do well without them.
  static bool isSystemPath(const Path& path);
  /// Under /proc/self or /dev, where the host would show the simulator's own process and devices.
  static bool isKernelPath(const Path& path);
  /// Where the sysroot has what the guest calls by this path, if it does.
  std::optional<Path> findInSysroot(const Path& path) const;

 private:
  Path workingFolder_;
  Path sysroot_;
  std::vector<Path> readable_;
  std::vector<Path> writable_;
};

}  // namespace stickler::host
