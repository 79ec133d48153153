#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace stickler {

/// A program and its arguments. No shell ever sees them.
using Command = std::vector<std::string>;

struct ProcessOptions {
  /// Where it runs; empty for our own working directory.
  std::filesystem::path directory;
  /// Added to our own environment.
  std::vector<std::pair<std::string, std::string>> environment;
  /// Its standard input.
  std::string input;
  /// When this passes, the child and its descendants are killed.
  std::optional<std::chrono::milliseconds> timeLimit;
  /// If false, it writes to our own standard output and error.
  bool capture = true;
  /// Ctrl-C kills it. This must be false for a child that an OnInterruption clean-up starts.
  bool interruptible = true;
};

struct ProcessResult {
  /// As a shell gives it: the exit status, or 128 plus `signal`.
  int status = 0;
  /// The signal that ended it, or 0.
  int signal = 0;
  bool timedOut = false;
  std::string out;
  std::string err;

  bool succeeded() const { return status == 0; }
};

/// Runs a child to its end; any thread may call it. Throws UserError if the program cannot be started.
ProcessResult runProcess(const Command& command, const ProcessOptions& options = {});

/// Looks a bare name up on PATH. A name with a slash is made absolute, if it is an executable file.
std::optional<std::filesystem::path> findProgram(const std::string& name);

/// The command as one would type it into a POSIX shell, for messages and reports.
std::string quoteCommand(const Command& command);

/// Splits text into words by a POSIX shell's quoting rules, and expands nothing. Throws UserError at an open quote.
Command splitCommand(const std::string& text);

}  // namespace stickler
