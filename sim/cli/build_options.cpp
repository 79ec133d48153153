#include "cli/build_options.h"

#include "toolchain/project.h"
#include "toolchain/targets.h"

namespace stickler::cli {

void declareCompilerOptions(CommandLine& line, toolchain::BuildOptions& options) {
  line.heading("Building");
  line.option("cc", "CC", options.compiler, "a clang or a cross GCC (default: the newest clang on PATH)");
  line.option(
      "target", "TARGET", [&](const std::string& name) { options.target = toolchain::findTarget(name).name; },
      "riscv64 (default), riscv32 or hexagon");
}

void declareCandidateOptions(CommandLine& line, toolchain::BuildOptions& options) {
  declareCompilerOptions(line, options);
  line.option(
      "compile-commands,p", "PATH", [&](const std::string& path) { options.database = path; },
      "take each file's compiler and flags from a compile_commands.json, or from the one in a folder");
  line.option("build", "COMMAND", options.candidateCommand,
              "build with this command; {in} stands for the files, {out} for the executable, object or assembly to "
              "write, and {tmp} for a scratch folder");
}

void declareReferenceCompilerOptions(CommandLine& line, toolchain::BuildOptions& options) {
  line.option("ref-cc", "CC", options.referenceCompiler, "the reference's compiler (default: the candidate's)");
  line.option(
      "ref-flags", "FLAGS",
      [&](const std::string& text) { options.referenceFlags = options.referenceFlags + splitCommand(text); },
      "flags that follow FLAGS and -O0 for the reference, such as -Og");
}

void declareReferenceOptions(CommandLine& line, toolchain::BuildOptions& options) {
  declareReferenceCompilerOptions(line, options);
  line.option("ref-build", "COMMAND", options.referenceCommand, "as --build, for the reference");
}

void parseBuildLine(const CommandLine& line, toolchain::BuildOptions& options) {
  const PositionalArguments operands = line.parse();
  options.sources.assign(operands.positional.begin(), operands.positional.end());
  options.flags = operands.afterDashes;
  if (toolchain::withoutOptions(line.arguments(), {"--target"}) == line.arguments())
    options.target = toolchain::impliedTarget(options).value_or(options.target);
  if (options.sources.empty() && options.database.empty() && options.candidateCommand.empty()) {
    line.reject("no source file is given");
  }
}

}  // namespace stickler::cli
