#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "host/file.h"
#include "host/notice.h"

namespace stickler::host {

using Path = std::filesystem::path;

struct Grants {
  /// Besides the working folder.
  std::vector<Path> readable;
  std::vector<Path> writable;
  /// Even the writable folders get only private changes.
  bool keepsPrivate = false;
};

/// Linux's generic flags for open().
enum OpenFlag : uint32_t {
  kOpenWriteOnly = 01,
  kOpenReadWrite = 02,
  kOpenCreate = 0100,
  kOpenExclusive = 0200,
  kOpenTruncate = 01000,
  kOpenAppend = 02000,
  kOpenFolder = 0200000,
  kOpenNameless = 020000000,
};

struct Opened {
  /// Null if `error` is not 0.
  std::shared_ptr<File> file;
  Result error = 0;
  /// With no symbolic link in it.
  Path path;
};

/// The files that a guest sees. It reads the host's under the granted folders, and changes them only under the writable
/// ones. Its other changes there, and all of /tmp, live in memory until the run ends. Paths are absolute.
class Sandbox {
 public:
  /// Throws a UserError if a granted folder does not exist.
  Sandbox(const Grants& grants, std::vector<Notice>& notices);

  const Path& workingFolder() const { return workingFolder_; }
  const Quota& quota() const { return quota_; }

  Opened open(const Path& path, uint32_t flags);
  Result makeFolder(const Path& path);
  Result remove(const Path& path, bool isFolder);
  Result rename(const Path& from, const Path& to);
  std::map<std::string, FileKind> list(const Path& folder) const;

  /// Tells the user of the files that will be lost.
  void noticePrivateFiles() const;

 private:
  enum class Zone : uint8_t { Forbidden, Scratch, Readable, Writable };

  /// What is at a path, if anything.
  struct Place {
    Path path;
    Zone zone{};
    Result error = 0;
    std::optional<FileKind> kind;
    std::shared_ptr<File> privateFile;
  };

  Zone zoneOf(const Path& path) const;
  bool isGrantedFolder(const Path& path) const;
  Place locate(const Path& path, bool followsLink = true);
  Place inspect(const Path& path) const;
  Opened openHostFile(const Place& place, uint32_t flags);
  Opened openPrivateCopy(const Place& place, uint32_t flags);
  Result setPrivate(const Path& path, std::shared_ptr<File> file);

  std::vector<Notice>& notices_;
  Path workingFolder_;
  std::vector<Path> readable_;
  std::vector<Path> writable_;
  Quota quota_;
  /// A null entry hides the host's file.
  std::map<Path, std::shared_ptr<File>> private_;
};

}  // namespace stickler::host
