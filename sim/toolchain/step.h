#pragma once

#include "support/error.h"
#include "support/process.h"
#include "support/types.h"

namespace stickler::toolchain {

using TimeLimit = std::optional<std::chrono::milliseconds>;

/// A step failed. The message holds what the tool printed.
class BuildError : public UserError {
 public:
  enum class Cause : uint8_t { Rejected, Crashed, TimedOut };

  BuildError(Cause cause, const std::string& message, std::string help = {})
      : UserError(message, std::move(help)), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// Runs a compiler, a linker or the like, and throws a BuildError unless it succeeds.
ProcessResult runStep(const Command& command, const ProcessOptions& options);

}  // namespace stickler::toolchain
