#pragma once

#include <unistd.h>

#include <string>

#include "support/error.h"
#include "support/files.h"

namespace stickler::cli {

inline void refuseToReplace(const std::string& program, const std::string& output) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, program, ignored)) {
    throw UserError("the output would replace the program " + program);
  }
}

/// Opens the file for a trace or a profile, before the run, so that a bad path does not waste it.
inline OutputFile openReport(const std::string& path, const std::string& program) {
  refuseToReplace(program, path);
  return OutputFile(path);
}

/// Call it once the report's own file is open. If that is standard output, the guest's goes to standard error instead,
/// so that the two do not mix.
inline void keepGuestOutOf(const std::string& reportPath) {
  if (reportPath == "-" || reportPath == "/dev/stdout") dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace stickler::cli
