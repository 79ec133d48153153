#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "check/source_facts.h"
#include "toolchain/flags.h"
#include "toolchain/step.h"

namespace stickler::toolchain {

struct BuildOptions {
  /// C, C++, assembly, LLVM IR, objects and archives.
  std::vector<std::filesystem::path> sources;
  std::string target = "riscv64";
  /// Empty for the one that the compilation database names, or else the newest clang on PATH.
  std::string compiler;
  /// -O2 goes in front if they choose no level.
  Flags flags;
  /// A compile_commands.json, or its folder, which gives each source its own flags.
  std::filesystem::path database;

  /// Empty for the candidate's.
  std::string referenceCompiler;
  /// These follow `flags` and -O0.
  Flags referenceFlags;
  /// Commands that replace our own compilation of one side; see custom_build.h.
  std::string candidateCommand;
  std::string referenceCommand;
  /// The LLVM intrinsics that the model ties to instructions. The reference keeps every call to them.
  std::vector<std::string> heldIntrinsics;

  /// Files to compile in place of some of the sources, with their flags and their neighbouring headers.
  std::map<std::filesystem::path, std::filesystem::path> substitutes;
  /// Further flags for the candidate's steps: one for each source, and then the link.
  std::vector<Flags> stepFlags;

  /// For each step.
  TimeLimit timeLimit;
  /// Builds the two sides at once. Callers that fill the cores themselves turn it off.
  bool parallel = true;
};

struct BuildResult {
  std::filesystem::path elf;
  /// What the tools printed: warnings, usually nothing.
  std::string diagnostics;
  /// Why a comparison of this build would prove less than it seems to; for the report's `unchecked`.
  std::vector<std::string> caveats;
  /// Of a reference whose sources test a macro that -O0 changes: the flags that give it the candidate's value.
  Flags candidateMacros;
  /// It is larger than its linker script allows.
  bool isOversized = false;
  /// It was built with -Og in place of -O0.
  bool isFallback = false;
};

struct BuildPair {
  BuildResult reference;
  BuildResult candidate;
  check::SourceFacts facts;
};

/// These write only inside `folder`, which must exist. A later candidate may replace an earlier one there.
BuildResult buildCandidate(const BuildOptions& options, const std::filesystem::path& folder);
BuildPair buildPair(const BuildOptions& options, const std::filesystem::path& folder);

/// The user has not said how to build the reference.
bool hasDefaultReference(const BuildOptions& options);
/// Replaces the pair's reference by one that is built with -Og. `why` completes "-O0 ...".
void fallBackToOg(BuildOptions options, const std::filesystem::path& folder, const std::string& why, BuildPair& pair);

}  // namespace stickler::toolchain
