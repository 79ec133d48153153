#include "host/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "support/error.h"
#include "support/text.h"

namespace stickler::host {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kPrivateBytes = uint64_t{1} << 30;
constexpr size_t kPrivateEntries = 1U << 16;
constexpr const char* kScratch = "/tmp";

bool isUnder(const Path& path, const Path& folder) { return std::ranges::mismatch(folder, path).in1 == folder.end(); }

bool isUnderAny(const Path& path, const std::vector<Path>& folders) {
  return std::ranges::any_of(folders, [&](const Path& folder) { return isUnder(path, folder); });
}

Path grantedFolder(const Path& folder) {
  std::error_code error;
  Path real = fs::canonical(folder, error);
  if (error) throw UserError(fmt::format("cannot grant '{}' to the guest: {}", folder.string(), error.message()));
  return real;
}

Path withoutLastSlash(const Path& path) { return path.has_filename() ? path : path.parent_path(); }

bool writes(uint32_t flags) { return (flags & (kOpenWriteOnly | kOpenReadWrite | kOpenTruncate)) != 0; }

}  // namespace

Sandbox::Sandbox(const Grants& grants, std::vector<Notice>& notices)
    : notices_(notices),
      workingFolder_(grantedFolder(".")),
      readable_{workingFolder_},
      quota_(std::make_shared<uint64_t>(kPrivateBytes)) {
  for (const Path& folder : grants.readable) readable_.push_back(grantedFolder(folder));
  for (const Path& folder : grants.writable)
    (grants.keepsPrivate ? readable_ : writable_).push_back(grantedFolder(folder));
}

Sandbox::Zone Sandbox::zoneOf(const Path& path) const {
  if (isUnderAny(path, writable_)) return Zone::Writable;
  if (isUnderAny(path, readable_)) return Zone::Readable;
  return isUnder(path, kScratch) ? Zone::Scratch : Zone::Forbidden;
}

/// To remove, move or replace one would change the folder above it.
bool Sandbox::isGrantedFolder(const Path& path) const { return std::ranges::count(writable_, path) != 0; }

/// The path has no symbolic link but perhaps its last part.
Sandbox::Place Sandbox::inspect(const Path& path) const {
  Place place{path, zoneOf(path)};
  struct stat status{};
  if (const auto found = private_.find(path); found != private_.end()) {
    place.privateFile = found->second;
    if (place.privateFile) place.kind = place.privateFile->kind();
  } else if (place.zone == Zone::Forbidden) {
    place.error = -EACCES;
  } else if (place.zone == Zone::Scratch) {
    if (path == kScratch) place.kind = FileKind::Folder;
  } else if (lstat(path.c_str(), &status) == 0) {
    place.kind = S_ISDIR(status.st_mode) ? FileKind::Folder : FileKind::Regular;
    // A FIFO, a socket or a device would reach beyond the folder.
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) place.error = -EACCES;
  }
  return place;
}

Sandbox::Place Sandbox::locate(const Path& path, bool followsLink) {
  if (path.empty()) return {.error = -ENOENT};
  if (path.native().size() >= PATH_MAX) return {.error = -ENAMETOOLONG};
  const Path normal = withoutLastSlash(path.lexically_normal());
  if (const auto parent = private_.find(normal.parent_path()); parent != private_.end()) {
    if (!parent->second || parent->second->kind() != FileKind::Folder) return {.error = -ENOENT};
    // Nothing of the host's shows in a private folder.
    if (!private_.contains(normal)) return {normal, Zone::Scratch};
  }
  if (private_.contains(normal)) return inspect(normal);

  // The host resolves every link, and the result is judged, so no link leads out.
  std::error_code error;
  const Path given = withoutLastSlash(path);
  const bool namesFolder = given.filename() == "." || given.filename() == "..";
  Path real = fs::canonical(given, error);
  const bool exists = !error;
  if (!namesFolder && (!exists || !followsLink)) real = fs::canonical(given.parent_path(), error) / given.filename();
  Place place = inspect(error ? normal : real);
  // What the host has out of the guest's sight must not show in the error.
  if (place.zone == Zone::Scratch && !place.kind && place.path.parent_path() != kScratch) place.error = -ENOENT;
  if (error && place.zone >= Zone::Readable) place.error = -error.value();

  // C libraries probe the system's own folders, and do well without them.
  const bool isHidden = place.zone == Zone::Forbidden || (place.zone == Zone::Scratch && exists && !place.kind);
  const bool isSystems = isUnderAny(normal, {"/etc", "/proc", "/sys", "/usr", "/dev"}) && !isUnder(normal, "/dev/shm");
  if (isHidden && !isSystems) {
    addNotice(notices_, {fmt::format("the guest cannot reach '{}', which is outside the working folder",
                                     printable(normal.string())),
                         "grant a folder with --allow-read or --allow-write"});
  }
  return place;
}

Result Sandbox::setPrivate(const Path& path, std::shared_ptr<File> file) {
  if (private_.size() >= kPrivateEntries) return -ENOSPC;
  private_[path] = std::move(file);
  return 0;
}

Opened Sandbox::open(const Path& path, uint32_t flags) {
  const Place place = locate(path);
  const auto failure = [](Result error) { return Opened{.error = error}; };
  if (place.error != 0) return failure(place.error);
  if (!place.kind && (flags & kOpenCreate) == 0) return failure(-ENOENT);
  if (place.kind && (flags & kOpenCreate) != 0 && (flags & kOpenExclusive) != 0) return failure(-EEXIST);
  if (place.kind == FileKind::Folder) {
    if ((flags & kOpenNameless) != 0) return {makePrivateFile(quota_)};
    return writes(flags) ? failure(-EISDIR) : Opened{host::makeFolder(), 0, place.path};
  }
  if ((flags & kOpenFolder) != 0) return failure(-ENOTDIR);
  if (place.privateFile) {
    if ((flags & kOpenTruncate) != 0) place.privateFile->resize(0);
    return {place.privateFile, 0, place.path};
  }
  const bool changes = writes(flags) || !place.kind;
  return changes && place.zone != Zone::Writable ? openPrivateCopy(place, flags) : openHostFile(place, flags);
}

Opened Sandbox::openHostFile(const Place& place, uint32_t flags) {
  const int access = !writes(flags) ? O_RDONLY : (flags & kOpenWriteOnly) != 0 ? O_WRONLY : O_RDWR;
  const int creation = (place.kind ? 0 : O_CREAT | O_EXCL) | ((flags & kOpenTruncate) != 0 ? O_TRUNC : 0);
  // A link that is still there leads nowhere yet, and must not make a file at its far end.
  Descriptor descriptor(::open(place.path.c_str(), access | creation | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!descriptor) return {.error = errno == ELOOP ? -ENOENT : -errno};
  return {makeHostFile(std::move(descriptor)), 0, place.path};
}

Opened Sandbox::openPrivateCopy(const Place& place, uint32_t flags) {
  const std::shared_ptr<File> copy = makePrivateFile(quota_);
  if (place.kind && (flags & kOpenTruncate) == 0) {
    Opened original = openHostFile(place, 0);
    if (!original.file) return original;
    if (original.file->size() > *quota_) return {.error = -ENOSPC};
    std::vector<uint8_t> bytes(original.file->size());
    original.file->read(0, bytes);
    copy->write(0, bytes);
  }
  const Result error = setPrivate(place.path, copy);
  return {error == 0 ? copy : nullptr, error, place.path};
}

Result Sandbox::makeFolder(const Path& path) {
  const Place place = locate(path, false);
  if (place.error != 0 || place.kind) return place.error != 0 ? place.error : -EEXIST;
  if (place.zone == Zone::Writable) return resultOf(mkdir(place.path.c_str(), 0777));
  return setPrivate(place.path, host::makeFolder());
}

Result Sandbox::remove(const Path& path, bool isFolder) {
  const Place place = locate(path, false);
  if (place.error != 0 || !place.kind) return place.error != 0 ? place.error : -ENOENT;
  if (isFolder != (place.kind == FileKind::Folder)) return isFolder ? -ENOTDIR : -EISDIR;
  if (isFolder && !list(place.path).empty()) return -ENOTEMPTY;
  if (isGrantedFolder(place.path)) return -EBUSY;
  if (place.zone == Zone::Writable) return resultOf(::remove(place.path.c_str()));
  private_.erase(place.path);
  const auto parent = private_.find(place.path.parent_path());
  return parent == private_.end() && inspect(place.path).kind ? setPrivate(place.path, nullptr) : 0;
}

Result Sandbox::rename(const Path& from, const Path& to) {
  const Place source = locate(from, false);
  const Place target = locate(to, false);
  if (source.error != 0 || target.error != 0) return source.error != 0 ? source.error : target.error;
  if (!source.kind) return -ENOENT;
  if (source.path == target.path) return 0;
  if (isGrantedFolder(source.path) || isGrantedFolder(target.path)) return -EBUSY;
  if (source.zone == Zone::Writable && target.zone == Zone::Writable) {
    return resultOf(::rename(source.path.c_str(), target.path.c_str()));
  }
  // Programs answer this error by copying.
  if (source.zone == Zone::Writable || target.zone == Zone::Writable || source.kind == FileKind::Folder) return -EXDEV;
  if (target.kind == FileKind::Folder) return -EISDIR;
  const Opened moved = open(source.path, kOpenReadWrite);
  const Result error = moved.file ? setPrivate(target.path, moved.file) : moved.error;
  return error != 0 ? error : remove(source.path, false);
}

std::map<std::string, FileKind> Sandbox::list(const Path& folder) const {
  std::map<std::string, FileKind> entries;
  const auto add = [&](const Path& path) {
    if (const auto kind = inspect(path).kind) entries[path.filename()] = *kind;
  };
  std::error_code error;
  // Since the guest opened it, it may have moved a link into its place.
  if (zoneOf(folder) >= Zone::Readable && !private_.contains(folder) && fs::canonical(folder, error) == folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) add(entry.path());
  }
  for (auto entry = private_.upper_bound(folder); entry != private_.end() && isUnder(entry->first, folder); ++entry) {
    if (entry->first.parent_path() == folder) add(entry->first);
  }
  return entries;
}

void Sandbox::noticePrivateFiles() const {
  for (const auto& [path, file] : private_) {
    if (zoneOf(path) != Zone::Readable) continue;
    const std::string name = printable(path.lexically_proximate(workingFolder_).string());
    addNotice(notices_,
              {fmt::format("the guest {} '{}', but no file on the host was changed", file ? "wrote" : "removed", name),
               "to keep its changes, grant the folder with --allow-write"});
    return;
  }
}

}  // namespace stickler::host
