#include <fmt/core.h>

#include "cli/build_options.h"
#include "cli/commands.h"
#include "cli/report_output.h"
#include "support/files.h"
#include "toolchain/project.h"

namespace stickler::cli {

int buildCommand(CommandLine& line) {
  namespace fs = std::filesystem;
  toolchain::BuildOptions options;
  std::string output;
  line.option("output,o", "FILE", output, "the ELF file to write");
  declareCandidateOptions(line, options);
  parseBuildLine(line, options);
  if (output.empty()) line.reject("no output file is given; name one with -o");
  for (const fs::path& input : toolchain::inputsOf(options)) refuseToReplace(input, output);
  refuseToReplaceAnyInput(output, InputKind::Program);

  const TemporaryFolder folder;
  const toolchain::BuildResult build = toolchain::buildCandidate(options, folder.path());
  fmt::print(stderr, "{}", build.diagnostics);
  writeFile(output, readFile(build.elf));
  if (fs::is_regular_file(output)) fs::permissions(output, fs::status(build.elf).permissions());
  return 0;
}

}  // namespace stickler::cli
