#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "image/program.h"
#include "toolchain/compiler.h"

namespace stickler::toolchain {

/// What the host has installed for a bare-metal target. Any of it may be missing.
struct TargetLibraries {
  std::filesystem::path headers;
  std::vector<std::filesystem::path> archives;
  /// What to install for the part that is missing.
  std::string advice;
};

struct Target {
  const char* name;
  image::Architecture architecture;
  /// Its folder in programs/runtime: sources, link.ld and perhaps include/.
  const char* runtime;
  /// Every compiler for it predefines this.
  const char* macro;
  /// Whether a compiler for Linux brings a C library and start-up code of its own.
  bool hasLinuxToolchain;
  /// Its flags, less those that the user's would contradict.
  Flags (*flags)(const Target& target, Family family, const Flags& user);
  TargetLibraries (*libraries)(const Macros& macros);
};

const Target& findTarget(const std::string& name);

}  // namespace stickler::toolchain
