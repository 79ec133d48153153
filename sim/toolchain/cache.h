#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace stickler::toolchain {

/// Folders that are costly to make and depend on nothing but a key: the compiled runtime, a compiler's answers.
class FolderCache {
 public:
  using Maker = std::function<void(const std::filesystem::path& folder)>;

  /// It lives in the user's cache folder, or in `scratch` for a user who has none to write in.
  explicit FolderCache(const std::filesystem::path& scratch);

  /// An entry appears whole or not at all, so processes and threads may race for it. A damaged one is made again.
  std::filesystem::path entry(std::string_view key, const Maker& make) const;
  std::string text(std::string_view key, const std::function<std::string()>& make) const;

 private:
  std::filesystem::path root_, scratch_;
};

/// 32 hexadecimal digits.
std::string digest(std::string_view text);

}  // namespace stickler::toolchain
