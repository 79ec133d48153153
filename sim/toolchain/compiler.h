#pragma once

#include <filesystem>
#include <string>

#include "toolchain/cache.h"
#include "toolchain/flags.h"
#include "toolchain/step.h"

namespace stickler::toolchain {

enum class Family : uint8_t { Clang, Gcc };

struct Compiler {
  /// As the user would type it.
  std::string name;
  std::filesystem::path path;
  Family family{};
  /// The first line of its --version.
  std::string version;
  /// Known for clang only.
  unsigned major = 0;
  /// Changes when the compiler is rebuilt or upgraded; for cache keys.
  std::string identity;
};

/// An empty name means the newest clang on PATH. A missing compiler's error names its package.
Compiler findCompiler(const std::string& name, const FolderCache& cache, TimeLimit limit);

/// One of LLVM's programs, such as "ld.lld", of the same release as this clang.
std::optional<std::filesystem::path> findCompanion(const Compiler& clang, const std::string& tool);

/// The highest `tool-N` on PATH, or else `tool`.
std::optional<std::filesystem::path> findNewest(const std::string& tool);

/// What a compiler predefines under some flags, which tells what they really select.
class Macros {
 public:
  Macros(const Compiler& compiler, const Flags& flags, const FolderCache& cache, TimeLimit limit);

  bool defines(std::string_view name) const;
  bool defines(std::string_view name, std::string_view value) const;

 private:
  std::string definitions_;
};

}  // namespace stickler::toolchain
