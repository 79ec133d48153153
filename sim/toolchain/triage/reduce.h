#pragma once

#include "toolchain/triage/lead.h"

namespace stickler::toolchain {

struct ReduceOptions {
  using Progress = std::function<void(const std::filesystem::path& source, const std::string& text)>;

  /// Runs an InterestingnessTest for this job, once `--judge NOTES --variant FILE` is put after its first two words.
  Command judgeCommand;
  /// When it has passed, the smallest variant so far is the result.
  std::chrono::seconds timeLimit{};
  unsigned jobs = 1;
  /// Called each time that a source has shrunk.
  Progress onProgress;
};

struct Reduction {
  /// The job, with the reduced files as its substitutes.
  Job job;
  bool ranOutOfTime = false;
};

/// Shrinks each C, C++ and IR source in turn, as a copy in `folder`.
Reduction reduce(const Job& job, const check::Finding& finding, const ReduceOptions& options,
                 const std::filesystem::path& folder);

}  // namespace stickler::toolchain
