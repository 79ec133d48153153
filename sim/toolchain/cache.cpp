#include "toolchain/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/xxhash.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <vector>

#include "support/error.h"
#include "support/files.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr const char* kChecksumFile = "seal";

fs::path userCacheFolder() {
  const char* chosen = std::getenv("XDG_CACHE_HOME");
  if (chosen != nullptr && chosen[0] == '/') return fs::path(chosen) / "stickler";
  const char* home = std::getenv("HOME");
  return home != nullptr && home[0] == '/' ? fs::path(home) / ".cache/stickler" : fs::path();
}

/// Of the names and contents of an entry's files.
std::string checksumOf(const fs::path& folder) {
  std::set<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path() != folder / kChecksumFile) files.insert(entry.path());
  }
  std::string contents;
  for (const fs::path& file : files) contents += file.lexically_relative(folder).string() + digest(readFile(file));
  return digest(contents);
}

/// Cleaners remove old files and leave their folders, and a crash can leave files empty.
bool isIntact(const fs::path& folder) try {
  return fs::exists(folder / kChecksumFile) && readFile(folder / kChecksumFile) == checksumOf(folder);
} catch (const std::runtime_error&) {
  return false;
}

/// False if the place cannot be written, or another user's damaged entry is in the way.
bool install(const fs::path& folder, const FolderCache::Maker& make) {
  std::error_code error;
  fs::create_directories(folder.parent_path(), error);
  // Unlike mkdtemp, this leaves it to the umask whether others may read the entry.
  llvm::SmallString<128> unique;
  llvm::sys::fs::createUniquePath(folder.filename().string() + ".%%%%%%%%%%%%", unique, /*MakeAbsolute=*/false);
  const fs::path draft = folder.parent_path() / unique.c_str();
  if (!fs::create_directory(draft, error)) return false;
  const llvm::scope_exit removeDraft([&] { fs::remove_all(draft, error); });
  make(draft);
  writeFile(draft / kChecksumFile, checksumOf(draft));

  // Without the lock, we might remove an entry that another process has just rebuilt and is using.
  const Descriptor lock(open(folder.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(lock.number(), LOCK_EX);
  if (isIntact(folder)) return true;
  fs::remove_all(folder, error);
  fs::rename(draft, folder, error);
  return isIntact(folder);
}

}  // namespace

FolderCache::FolderCache(const fs::path& scratch)
    : root_(userCacheFolder()), scratch_(fs::absolute(scratch) / "cache") {}

fs::path FolderCache::entry(std::string_view key, const Maker& make) const {
  const std::string name = digest(fmt::format("{} {}", kChecksumFile, key));
  std::vector<fs::path> places{scratch_ / name};
  if (!root_.empty()) places.insert(places.begin(), {root_ / name, root_ / fmt::format("{}-{}", name, getuid())});
  if (const auto found = std::ranges::find_if(places, isIntact); found != places.end()) return *found;
  for (const fs::path& place : places) {
    if (install(place, make)) return place;
  }
  throw UserError(fmt::format("cannot write in {}", scratch_.string()));
}

std::string FolderCache::text(std::string_view key, const std::function<std::string()>& make) const {
  return readFile(entry(key, [&](const fs::path& folder) { writeFile(folder / "text", make()); }) / "text");
}

std::string digest(std::string_view text) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace stickler::toolchain
