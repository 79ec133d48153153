#pragma once

#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "cli/machine_options.h"
#include "support/error.h"
#include "support/files.h"

namespace stickler::cli {

inline void refuseToReplace(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored)) {
    throw UserError("the output would replace '" + input.string() + "'");
  }
}

/// Opens a file that tells of a run. Do so before the run, so that a bad path does not waste it. It may replace
/// none of the inputs, and no model.
inline std::unique_ptr<OutputFile> openReport(const std::string& path, const std::vector<std::filesystem::path>& inputs,
                                              const MachineOptions& machine) {
  for (const std::filesystem::path& input : inputs) refuseToReplace(input, path);
  for (const std::string& model : machine.models) refuseToReplace(model, path);
  return std::make_unique<OutputFile>(path);
}

/// Call it once the report's own file is open. If that is standard output, the guest's goes to standard error instead,
/// so that the two do not mix.
inline void keepGuestOutOf(const std::string& reportPath) {
  if (reportPath == "-" || reportPath == "/dev/stdout") dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace stickler::cli
