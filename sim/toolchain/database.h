#pragma once

#include <filesystem>
#include <vector>

#include "toolchain/project.h"

/// Reading compile_commands.json.
namespace stickler::toolchain {

std::filesystem::path databaseFile(const std::filesystem::path& fileOrFolder);

/// Each entry's source, compiler, flags and directory.
std::vector<TranslationUnit> readDatabase(const std::filesystem::path& fileOrFolder);

/// With the words of each `@file` in its place. The file's name is relative to `directory`.
Flags expandResponseFiles(const Flags& words, const std::filesystem::path& directory);

}  // namespace stickler::toolchain
