#include "host/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "support/text.h"

namespace stickler::host {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kPrivateBytes = uint64_t{1} << 30;
constexpr size_t kPrivateEntries = 1U << 16;

Path withoutLastSlash(const Path& path) { return path.has_filename() ? path : path.parent_path(); }

bool writes(uint32_t flags) { return (flags & (kOpenWriteOnly | kOpenReadWrite | kOpenTruncate)) != 0; }

Opened failure(CallResult error) { return {.error = error}; }

}  // namespace

Sandbox::Sandbox(Zones zones, std::vector<Notice>& notices)
    : zones_(std::move(zones)),
      notices_(notices),
      quota_(std::make_shared<uint64_t>(kPrivateBytes)),
      scratchFolder_(std::make_shared<File>(FileKind::Folder, S_ISVTX | ACCESSPERMS)) {
  scratchFolder_->inode = newInode();
}

std::shared_ptr<RegularFile> Sandbox::makeNamelessFile(uint32_t mode) {
  auto file = std::make_shared<RegularFile>(masked(mode), quota_);
  file->inode = newInode();
  file->links = 0;
  return file;
}

uint32_t Sandbox::setUmask(uint32_t mask) { return std::exchange(umask_, mask & ACCESSPERMS).value_or(022); }

/// The path has no symbolic link but perhaps its last part.
Sandbox::Place Sandbox::inspect(const Path& path) {
  const Zone zone = zones_.at(path);
  if (const auto found = private_.find(path); found != private_.end()) return {path, zone, 0, found->second};
  if (zone == Zone::Forbidden) return {path, zone, Zones::isSystemPath(path) ? -ENOENT : -EACCES};
  if (zone == Zone::Scratch) return {path, zone, 0, path == Zones::kScratch ? scratchFolder_ : nullptr};
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return {path, zone, errno == ENOENT ? 0 : -errno};
  // A FIFO, a socket or a device would reach beyond the folder.
  if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) return {path, zone, -EACCES};

  HostFile& known = hostFiles_[{status.st_dev, status.st_ino, zone}];
  std::shared_ptr<File> file = known.file.lock();
  // The host may have given a removed file's inode to a new one.
  if (!file || (file->kind == FileKind::Folder) != S_ISDIR(status.st_mode)) {
    known.file = file = S_ISDIR(status.st_mode) ? std::make_shared<File>(FileKind::Folder, 0)
                                                : std::make_shared<RegularFile>(0, quota_);
  }
  if (known.inode == 0) known.inode = newInode();
  if (!changed_.contains(file)) {
    file->inode = known.inode;
    file->mode = status.st_mode & ALLPERMS;
    if (file->kind == FileKind::Regular) {
      file->links = status.st_nlink;
      static_cast<RegularFile&>(*file).describeHostFile(status.st_size);
    }
  }
  return {path, zone, 0, file, S_ISLNK(status.st_mode)};
}

/// Looks the path up among the guest's private changes. A private folder hides all of the host's files beneath it.
std::optional<Sandbox::Place> Sandbox::locatePrivate(const Path& path) {
  if (const auto found = private_.find(path); found != private_.end() && found->second) return inspect(path);
  for (Path above = path; above.has_relative_path();) {
    above = above.parent_path();
    const auto found = private_.find(above);
    if (found == private_.end()) continue;
    if (found->second && found->second->kind != FileKind::Folder) return Place{.error = -ENOTDIR};
    return found->second && above == path.parent_path() ? Place{path, Zone::Scratch} : Place{.error = -ENOENT};
  }
  return private_.contains(path) ? std::optional(inspect(path)) : std::nullopt;
}

Sandbox::Place Sandbox::locate(const Path& path, bool followsLink, bool onlyAsks) {
  if (path.empty()) return {.error = -ENOENT};
  if (path.native().size() >= PATH_MAX || path.filename().native().size() > NAME_MAX) return {.error = -ENAMETOOLONG};
  const Path normal = withoutLastSlash(path.lexically_normal());
  if (std::optional<Place> place = locatePrivate(normal)) return *place;
  if (Zones::isKernelPath(normal) && zones_.at(normal) < Zone::Readable) {
    if (!onlyAsks) {
      addNotice(notices_,
                {fmt::format("the file '{}' is not implemented; the guest got ENOENT", printable(normal.string())), "",
                 Notice::Kind::UnknownCall});
    }
    return {.error = -ENOENT};
  }
  if (const std::optional<Path> system = zones_.findInSysroot(path)) return inspect(*system);

  // The zone is that of the path with every link resolved, so no link leads out of the sandbox.
  std::error_code error;
  const Path given = withoutLastSlash(path);
  const bool namesFolder = given.filename() == "." || given.filename() == "..";
  Path real = fs::canonical(given, error);
  const bool exists = !error;
  if (!namesFolder && (!exists || !followsLink)) real = fs::canonical(given.parent_path(), error) / given.filename();
  Place place = inspect(error ? normal : real);
  // The error must not reveal what the host has outside the sandbox.
  if (place.zone == Zone::Scratch && !place.file && place.path.parent_path() != Zones::kScratch) place.error = -ENOENT;
  if (error && place.zone >= Zone::Sysroot) place.error = -error.value();
  // The link dangles, and O_CREAT must not create its target.
  if (followsLink && place.isLink) place.error = -ENOENT;

  const bool isHidden =
      place.zone == Zone::Forbidden ? exists || !onlyAsks : place.zone == Zone::Scratch && exists && !place.file;
  if (isHidden && !Zones::isSystemPath(normal)) {
    addNotice(notices_, {fmt::format("the guest cannot reach '{}', which is outside the working folder",
                                     printable(normal.string())),
                         "grant a folder with --allow-read or --allow-write"});
  }
  return place;
}

CallResult Sandbox::setPrivate(const Path& path, std::shared_ptr<File> file) {
  if (private_.size() >= kPrivateEntries) return -ENOSPC;
  private_[path] = std::move(file);
  return 0;
}

Opened Sandbox::find(const Path& path) {
  // realpath() and SQLite ask about each folder on the way to a file.
  const Path normal = withoutLastSlash(path.lexically_normal());
  if (!path.empty() && normal != Zones::kScratch && zones_.leadsToGrant(normal))
    return {std::make_shared<File>(FileKind::Folder, S_IXUSR | S_IXGRP | S_IXOTH), 0, normal};
  const Place place = locate(path, true, true);
  if (place.error != 0 || !place.file) return failure(place.error != 0 ? place.error : -ENOENT);
  return path.has_filename() || place.isFolder() ? Opened{place.file, 0, place.path} : failure(-ENOTDIR);
}

Opened Sandbox::open(const Path& path, uint32_t flags, uint32_t mode) {
  const Place place = locate(path);
  const bool creates = (flags & kOpenCreate) != 0;
  if (place.error != 0) return failure(place.error);
  if (creates && !path.has_filename()) return failure(-EISDIR);
  if (!place.file) return creates ? create(place, flags, mode) : failure(-ENOENT);
  if (creates && (flags & kOpenExclusive) != 0) return failure(-EEXIST);
  if (place.isFolder()) {
    if ((flags & kOpenNameless) != 0) return {makeNamelessFile(mode)};
    return creates || writes(flags) ? failure(-EISDIR) : Opened{place.file, 0, place.path};
  }
  if ((flags & kOpenFolder) != 0 || !path.has_filename()) return failure(-ENOTDIR);
  const CallResult error = openContents(place, flags);
  return error == 0 ? Opened{place.file, 0, place.path} : failure(error);
}

Opened Sandbox::create(const Place& place, uint32_t flags, uint32_t mode) {
  if (place.zone == Zone::Sysroot) return failure(-EROFS);
  if ((flags & kOpenFolder) != 0) return failure(-EINVAL);
  if (place.zone != Zone::Writable) {
    const std::shared_ptr<File> file = makeNamelessFile(mode);
    file->links = 1;
    const CallResult error = setPrivate(place.path, file);
    return error == 0 ? Opened{file, 0, place.path} : failure(error);
  }
  Descriptor descriptor(::open(place.path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, masked(mode)));
  if (!descriptor) return failure(-errno);
  if (umask_) fchmod(descriptor.number(), masked(mode));
  const auto file = std::dynamic_pointer_cast<RegularFile>(inspect(place.path).file);
  if (!file) return failure(-ENOENT);
  file->offerHostFile(std::move(descriptor), true);
  return {file, 0, place.path};
}

CallResult Sandbox::openContents(const Place& place, uint32_t flags) {
  auto& file = static_cast<RegularFile&>(*place.file);
  const bool truncates = (flags & kOpenTruncate) != 0, isReal = place.zone == Zone::Writable;
  if (writes(flags) && place.zone == Zone::Sysroot) return -EROFS;
  // The guest owns all that it changes in private.
  if (!isReal && writes(flags) && (file.mode & S_IWUSR) == 0) return -EACCES;
  if (file.isPrivate() && (flags & kOpenWriteOnly) == 0 && (file.mode & S_IRUSR) == 0) return -EACCES;
  if (!file.isPrivate()) {
    const bool isWritable = isReal && writes(flags);
    Descriptor descriptor(::open(place.path.c_str(), (isWritable ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_CLOEXEC));
    if (!descriptor) return -errno;
    file.offerHostFile(std::move(descriptor), isWritable);
    if (!isReal && writes(flags)) {
      if (const CallResult error = file.makePrivate(!truncates); error != 0) return error;
      changed_.emplace(place.file, place.path);
    }
  }
  return truncates ? file.resize(0) : 0;
}

CallResult Sandbox::makeFolder(const Path& path, uint32_t mode) {
  const Place place = locate(path, false);
  if (place.error != 0 || place.file) return place.error != 0 ? place.error : -EEXIST;
  if (place.zone == Zone::Sysroot) return -EROFS;
  if (place.zone == Zone::Writable) {
    const CallResult result = resultOf(mkdir(place.path.c_str(), masked(mode)));
    if (result == 0 && umask_) chmod(place.path.c_str(), masked(mode));
    return result;
  }
  const auto folder = std::make_shared<File>(FileKind::Folder, masked(mode));
  folder->inode = newInode();
  return setPrivate(place.path, folder);
}

void Sandbox::dropLink(const Place& place) {
  if (!place.file) return;
  place.file->links = place.isFolder() ? 0 : place.file->links - 1;
  // Whether the host uses the inode again must not show.
  if (place.zone == Zone::Writable && place.file->links == 0)
    std::erase_if(hostFiles_, [&](const auto& entry) { return entry.second.inode == place.file->inode; });
}

CallResult Sandbox::remove(const Path& path, bool isFolder) {
  const Place place = locate(path, false);
  if (place.error != 0 || !place.file) return place.error != 0 ? place.error : -ENOENT;
  if (place.zone == Zone::Sysroot) return -EROFS;
  if (isFolder != place.isFolder()) return isFolder ? -ENOTDIR : -EISDIR;
  if (isFolder && !list(place.path).empty()) return -ENOTEMPTY;
  if (zones_.isPinned(place.path)) return -EBUSY;
  CallResult result = 0;
  if (place.zone == Zone::Writable) {
    result = resultOf(::remove(place.path.c_str()));
  } else if (private_.erase(place.path); inspect(place.path).file) {
    result = setPrivate(place.path, nullptr);
  }
  if (result == 0) dropLink(place);
  return result;
}

CallResult Sandbox::rename(const Path& from, const Path& to, bool replaces) {
  const Place source = locate(from, false);
  const Place target = locate(to, false);
  if (source.error != 0 || target.error != 0) return source.error != 0 ? source.error : target.error;
  if (!source.file) return -ENOENT;
  if (target.file && !replaces) return -EEXIST;
  if (source.file == target.file) return 0;
  if (source.zone == Zone::Sysroot || target.zone == Zone::Sysroot) return -EROFS;
  if (zones_.isPinned(source.path) || zones_.isPinned(target.path)) return -EBUSY;
  // Programs answer this error by copying.
  if ((source.zone == Zone::Writable) != (target.zone == Zone::Writable)) return -EXDEV;
  const CallResult result = source.zone == Zone::Writable ? resultOf(::rename(source.path.c_str(), target.path.c_str()))
                                                          : renamePrivate(source, target);
  if (result == 0) dropLink(target);
  return result;
}

CallResult Sandbox::renamePrivate(const Place& source, const Place& target) {
  if (isUnder(target.path, source.path)) return -EINVAL;
  if (isUnder(source.path, target.path)) return -ENOTEMPTY;
  if (target.file && source.isFolder() != target.isFolder()) return source.isFolder() ? -ENOTDIR : -EISDIR;
  if (target.isFolder() && !list(target.path).empty()) return -ENOTEMPTY;
  if (private_.size() + 2 > kPrivateEntries) return -ENOSPC;
  if (!private_.contains(source.path)) {
    if (source.isFolder() || source.isLink) return -EXDEV;
    auto& file = static_cast<RegularFile&>(*source.file);
    CallResult error = openContents(source, 0);
    if (error == 0) error = file.makePrivate(true);
    if (error != 0) return error;
    changed_.emplace(source.file, target.path);
    private_[source.path] = source.file;
  }
  std::vector<std::pair<Path, std::shared_ptr<File>>> moved;
  for (auto entry = private_.find(source.path); entry != private_.end() && isUnder(entry->first, source.path);
       ++entry) {
    if (entry->second) moved.emplace_back(*entry);
  }
  for (const auto& [path, file] : moved) {
    private_[target.path.native() + path.native().substr(source.path.native().size())] = file;
    private_.erase(path);
    if (inspect(path).file) private_[path] = nullptr;
  }
  return 0;
}

CallResult Sandbox::changeMode(const std::shared_ptr<File>& file, const Path& path, uint32_t mode) {
  const auto regular = std::dynamic_pointer_cast<RegularFile>(file);
  const Zone zone = path.empty() || (regular && regular->isPrivate()) ? Zone::Scratch : zones_.at(path);
  if (zone == Zone::Forbidden || zone == Zone::Sysroot) return zone == Zone::Sysroot ? -EROFS : -EPERM;
  if (zone == Zone::Writable) {
    // A guest makes no set-user-ID file on the host. The path may name another file by now.
    mode &= ACCESSPERMS;
    const bool isOpen = regular && regular->hostDescriptor() >= 0;
    if (!isOpen && inspect(path).file != file) return -ENOENT;
    if ((isOpen ? fchmod(regular->hostDescriptor(), mode) : chmod(path.c_str(), mode)) != 0) return -errno;
  } else if (zone == Zone::Readable) {
    changed_.emplace(file, path);
  }
  file->mode = mode & ALLPERMS;
  return 0;
}

std::map<std::string, std::shared_ptr<File>> Sandbox::list(const Path& folder) {
  // Files get their inodes in the order of their names, and not in the host's.
  std::set<Path> paths;
  std::error_code error;
  // Since the guest opened it, it may have moved a link into its place.
  if (zones_.at(folder) >= Zone::Sysroot && !private_.contains(folder) && fs::canonical(folder, error) == folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) paths.insert(entry.path());
  }
  for (auto entry = private_.upper_bound(folder); entry != private_.end() && isUnder(entry->first, folder); ++entry) {
    if (entry->first.parent_path() == folder) paths.insert(entry->first);
  }
  std::map<std::string, std::shared_ptr<File>> entries;
  for (const Path& path : paths) {
    Place place = inspect(path);
    // An entry must have the type that stat gives it, or else glob and nftw pass over a link to a folder.
    if (place.isLink) {
      const Path target = fs::canonical(path, error);
      if (Place linked = error ? Place{} : inspect(target); linked.file) place = std::move(linked);
    }
    if (place.file) entries[path.filename()] = std::move(place.file);
  }
  return entries;
}

void Sandbox::noticePrivateFiles() const {
  std::map<Path, std::shared_ptr<File>> lost = private_;
  for (const auto& [file, path] : changed_) lost.emplace(path, file);
  const auto first =
      std::ranges::find_if(lost, [&](const auto& each) { return zones_.at(each.first) == Zone::Readable; });
  if (first == lost.end()) return;
  addNotice(notices_,
            {fmt::format("the guest {} '{}', but no file on the host was changed", first->second ? "wrote" : "removed",
                         printable(first->first.lexically_proximate(workingFolder()).string())),
             "to keep its changes, grant the folder with --allow-write"});
}

}  // namespace stickler::host
