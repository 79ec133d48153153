#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "host/notice.h"
#include "host/regular_file.h"
#include "host/zones.h"

namespace stickler::host {

/// Linux's generic flags for open().
enum OpenFlag : uint32_t {
  kOpenWriteOnly = 01,
  kOpenReadWrite = 02,
  kOpenCreate = 0100,
  kOpenExclusive = 0200,
  kOpenTruncate = 01000,
  kOpenAppend = 02000,
  kOpenNonBlocking = 04000,
  kOpenFolder = 0200000,
  kOpenCloseOnExec = 02000000,
  kOpenNameless = 020000000,
};

struct Opened {
  /// Null if `error` is not 0.
  std::shared_ptr<File> file;
  CallResult error = 0;
  /// With no symbolic link in it.
  Path path;
};

/// The files that a guest sees. It reads the host's under the granted folders, and changes them only under the writable
/// ones. Its other changes there, and all of /tmp, live in memory until the run ends. Paths are absolute.
class Sandbox {
 public:
  static constexpr uint32_t kDefaultMode = 0666;

  Sandbox(Zones zones, std::vector<Notice>& notices);

  const Path& workingFolder() const { return zones_.workingFolder(); }
  uint64_t newInode() { return ++inodes_; }
  std::shared_ptr<RegularFile> makeNamelessFile(uint32_t mode);
  /// Gives the old one.
  uint32_t setUmask(uint32_t mask);

  /// The file can tell its status, but cannot be read.
  Opened find(const Path& path);
  Opened open(const Path& path, uint32_t flags, uint32_t mode = kDefaultMode);
  CallResult makeFolder(const Path& path, uint32_t mode);
  CallResult remove(const Path& path, bool isFolder);
  CallResult rename(const Path& from, const Path& to, bool replaces = true);
  /// `path` is where the file was found.
  CallResult changeMode(const std::shared_ptr<File>& file, const Path& path, uint32_t mode);
  std::map<std::string, std::shared_ptr<File>> list(const Path& folder);

  /// Tells the user of the files that will be lost.
  void noticePrivateFiles() const;

 private:
  /// What is at a path, if anything.
  struct Place {
    Path path;
    Zone zone{};
    CallResult error = 0;
    std::shared_ptr<File> file;
    bool isLink = false;

    bool isFolder() const { return file && file->kind == FileKind::Folder; }
  };
  /// A file of the host's that the guest has seen.
  struct HostFile {
    uint64_t inode = 0;
    std::weak_ptr<File> file;
  };

  /// With `onlyAsks`, as for stat, a forbidden path gets a note only if the host has a file there.
  Place locate(const Path& path, bool followsLink = true, bool onlyAsks = false);
  std::optional<Place> locatePrivate(const Path& path);
  Place inspect(const Path& path);
  Opened create(const Place& place, uint32_t flags, uint32_t mode);
  CallResult openContents(const Place& place, uint32_t flags);
  CallResult setPrivate(const Path& path, std::shared_ptr<File> file);
  CallResult renamePrivate(const Place& source, const Place& target);
  void dropLink(const Place& place);
  uint32_t masked(uint32_t mode) const { return mode & 0777 & ~umask_.value_or(022); }

  const Zones zones_;
  std::vector<Notice>& notices_;
  const Quota quota_;
  uint64_t inodes_ = 0;
  /// Until the guest sets one, the user's own applies to the host's files too.
  std::optional<uint32_t> umask_;
  const std::shared_ptr<File> scratchFolder_;
  /// By the host's device and inode. A file with hard links in two zones counts as two.
  std::map<std::tuple<uint64_t, uint64_t, Zone>, HostFile> hostFiles_;
  /// Those of them with private changes, and where they were found.
  std::map<std::shared_ptr<File>, Path> changed_;
  /// A null entry hides the host's file.
  std::map<Path, std::shared_ptr<File>> private_;
};

}  // namespace stickler::host
