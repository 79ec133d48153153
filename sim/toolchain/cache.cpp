#include "toolchain/cache.h"

#include <fmt/core.h>
#include <llvm/Support/xxhash.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"
#include "support/files.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

fs::path userCacheFolder() {
  const char* chosen = std::getenv("XDG_CACHE_HOME");
  if (chosen != nullptr && chosen[0] == '/') return fs::path(chosen) / "stickler";
  const char* home = std::getenv("HOME");
  return home != nullptr && home[0] == '/' ? fs::path(home) / ".cache/stickler" : fs::path();
}

}  // namespace

Cache::Cache(const fs::path& scratch) : root_(userCacheFolder()) {
  std::error_code ignored;
  fs::create_directories(root_, ignored);
  if (access(root_.c_str(), W_OK | X_OK) == 0) return;
  root_ = fs::absolute(scratch) / "cache";
  fs::create_directories(root_);
}

fs::path Cache::entry(std::string_view key, const Maker& make) const {
  fs::path folder = root_ / digest(key);
  if (fs::exists(folder)) return folder;

  std::string draft = folder.string() + ".XXXXXX";
  if (mkdtemp(draft.data()) == nullptr) {
    throw UserError(fmt::format("cannot write in {}: {}", root_.string(), std::generic_category().message(errno)));
  }
  std::error_code ignored;
  try {
    make(draft);
  } catch (...) {
    fs::remove_all(draft, ignored);
    throw;
  }
  // This fails only if a rival has finished the same entry first.
  fs::rename(draft, folder, ignored);
  fs::remove_all(draft, ignored);
  return folder;
}

std::string Cache::text(std::string_view key, const std::function<std::string()>& make) const {
  return readFile(entry(key, [&](const fs::path& folder) { writeFile(folder / "text", make()); }) / "text");
}

std::string digest(std::string_view text) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace stickler::toolchain
