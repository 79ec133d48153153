#include "host/zones.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "support/error.h"

namespace stickler::host {
namespace {

namespace fs = std::filesystem;

bool isUnderAny(const Path& path, const std::vector<Path>& folders) {
  return std::ranges::any_of(folders, [&](const Path& folder) { return isUnder(path, folder); });
}

Path grantedFolder(const Path& folder) {
  std::error_code error;
  Path real = fs::canonical(folder, error);
  if (error) throw UserError(fmt::format("cannot grant '{}' to the guest: {}", folder.string(), error.message()));
  return real;
}

/// Follows links and ".." as if `root` were the root folder.
std::optional<Path> resolveUnder(const Path& root, const Path& path) {
  constexpr int kMostLinks = 40;
  Path real = root;
  std::deque<Path> parts(path.begin(), path.end());
  for (int links = 0; !parts.empty() && links < kMostLinks;) {
    const Path part = parts.front();
    parts.pop_front();
    std::error_code error;
    if (part.is_absolute() || part == "..") {
      real = part == ".." && real != root ? real.parent_path() : root;
    } else if (const Path target = fs::read_symlink(real / part, error); !error) {
      parts.insert(parts.begin(), target.begin(), target.end());
      ++links;
    } else if (!fs::exists(real / part, error)) {
      return std::nullopt;
    } else if (!part.empty() && part != ".") {
      real /= part;
    }
  }
  return parts.empty() ? std::optional(real) : std::nullopt;
}

}  // namespace

bool isUnder(const Path& path, const Path& folder) { return std::ranges::mismatch(folder, path).in1 == folder.end(); }

Zones::Zones(const Grants& grants, const Path& sysroot)
    : workingFolder_(grantedFolder(".")),
      sysroot_(sysroot.empty() ? sysroot : grantedFolder(sysroot)),
      readable_{workingFolder_} {
  for (const Path& folder : grants.readable) readable_.push_back(grantedFolder(folder));
  for (const Path& folder : grants.writable)
    (grants.keepsPrivate ? readable_ : writable_).push_back(grantedFolder(folder));
}

Zone Zones::at(const Path& path) const {
  // Within the sysroot, only a folder that lies deeper counts, as the working folder does with `--sysroot /`.
  const bool isInSysroot = !sysroot_.empty() && isUnder(path, sysroot_);
  const auto covers = [&](const Path& folder) {
    return isUnder(path, folder) && !(isInSysroot && isUnder(sysroot_, folder));
  };
  if (std::ranges::any_of(writable_, covers)) return Zone::Writable;
  if (std::ranges::any_of(readable_, covers)) return Zone::Readable;
  if (covers(kScratch)) return Zone::Scratch;
  return isInSysroot ? Zone::Sysroot : Zone::Forbidden;
}

bool Zones::isPinned(const Path& path) const {
  return std::ranges::count(writable_, path) != 0 || (!sysroot_.empty() && isUnder(sysroot_, path));
}

bool Zones::leadsToGrant(const Path& path) const {
  const auto isBelow = [&](const Path& folder) { return isUnder(folder, path); };
  return at(path) < Zone::Sysroot &&
         (std::ranges::any_of(readable_, isBelow) || std::ranges::any_of(writable_, isBelow) || isBelow(sysroot_));
}

bool Zones::isSystemPath(const Path& path) {
  static const std::vector<Path> kFolders{"/etc", "/proc", "/sys", "/usr", "/dev", "/lib", "/lib32", "/lib64"};
  return isUnderAny(path, kFolders) && !isUnder(path, "/dev/shm");
}

bool Zones::isKernelPath(const Path& path) {
  return isSystemPath(path) && isUnderAny(path, {"/proc/self", "/proc/thread-self", "/dev"});
}

std::optional<Path> Zones::findInSysroot(const Path& path) const {
  const Path normal = path.lexically_normal();
  if (sysroot_.empty() || (at(normal) != Zone::Forbidden && !isSystemPath(normal))) return std::nullopt;
  return resolveUnder(sysroot_, path);
}

}  // namespace stickler::host
