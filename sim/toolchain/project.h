#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "toolchain/build.h"

namespace stickler::toolchain {

enum class Language : uint8_t { C, Cxx, Assembly, Ir, Bitcode, Object };

/// One input file, and how to compile it.
struct TranslationUnit {
  std::filesystem::path source;
  Language language{};
  Flags flags;
  /// Where the compiler runs; empty for our own working directory.
  std::filesystem::path directory;
  /// Its name among the options' sources and substitutes.
  std::filesystem::path original;
  /// Its own, from a compilation database; empty for the project's.
  std::string compiler;
};

/// By the extension alone.
std::optional<Language> languageByName(const std::filesystem::path& file);

inline bool isSourceText(const TranslationUnit& unit) {
  return unit.language == Language::C || unit.language == Language::Cxx;
}

/// The user's sources and flags, merged with their compilation database.
struct Project {
  std::string compiler;
  std::vector<TranslationUnit> units;
  /// What holds for the whole program: the machine, and what the linker needs.
  Flags flags;
};

/// The sources that the options name, their compilation database, and the sources that it names.
std::vector<std::filesystem::path> inputsOf(const BuildOptions& options);

/// The target that the flags, the compilation database or the compiler's name asks for, if any does.
std::optional<std::string> impliedTarget(const BuildOptions& options);

Project loadProject(const BuildOptions& options);

}  // namespace stickler::toolchain
