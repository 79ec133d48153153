#pragma once

#include <filesystem>

#include "toolchain/targets.h"

namespace stickler::toolchain {

/// programs/runtime, compiled for one compiler and instruction set.
struct GuestRuntime {
  std::filesystem::path linkerScript;
  /// Empty if the target's C library brings the headers.
  std::filesystem::path headers;
  /// Arguments for the linker, which takes a member only if the program needs it and lacks its own.
  Flags archive;
};

GuestRuntime prepareRuntime(const Target& target, const Compiler& compiler, const Flags& machine,
                            const FolderCache& cache, TimeLimit limit);

}  // namespace stickler::toolchain
