#pragma once

#include <filesystem>
#include <string>

#include "image/program.h"
#include "toolchain/compiler.h"

namespace stickler::toolchain {

/// Goes up whenever a seed comes to mean another program.
constexpr unsigned kGeneratorVersion = 1;

/// What a program is generated for.
struct Platform {
  image::Architecture architecture{};
  Family family{};
  /// Of clang.
  unsigned major = 0;
  bool hasFpu = true;
};

struct GeneratedProgram {
  std::string source;
  /// The source is right only with these, so they follow all other flags.
  Flags flags;
};

/// The same on every host.
GeneratedProgram generateProgram(uint64_t seed, const Platform& platform);

/// Runs Csmith in this folder.
GeneratedProgram generateWithCsmith(uint64_t seed, const Platform& platform, const std::filesystem::path& folder);

/// An optimisation level and some tuning, for a user who gave no flags.
Flags varyFlags(uint64_t seed, const Platform& platform);

/// The construct that a line of a generated program belongs to, or nothing.
std::string constructAt(std::string_view source, unsigned line);

}  // namespace stickler::toolchain
