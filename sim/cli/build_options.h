#pragma once

#include "cli/command_line.h"
#include "toolchain/build.h"

namespace stickler::cli {

/// --cc and --target.
void declareCompilerOptions(CommandLine& line, toolchain::BuildOptions& options);
/// Those, and -p and --build.
void declareCandidateOptions(CommandLine& line, toolchain::BuildOptions& options);
/// --ref-cc and --ref-flags.
void declareReferenceCompilerOptions(CommandLine& line, toolchain::BuildOptions& options);
/// Those, and --ref-build.
void declareReferenceOptions(CommandLine& line, toolchain::BuildOptions& options);

/// Parses `FILE... [-- FLAGS]` and every declared option.
void parseBuildLine(const CommandLine& line, toolchain::BuildOptions& options);

}  // namespace stickler::cli
