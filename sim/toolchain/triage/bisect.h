#pragma once

#include "toolchain/triage/lead.h"
#include "toolchain/triage/passes.h"

namespace stickler::toolchain {

struct Bisection {
  /// None if the finding is there with every optional pass off.
  std::optional<std::string> pass;
  /// Demangled; empty if it is not known.
  std::string function;
  /// The pass is number `number` of `count` optional ones.
  size_t number = 0, count = 0;
  /// With these flags the compiler stops just short of the pass.
  Flags stopFlags;
  /// For LLVM only.
  IrChange ir;
};

/// Finds an optional pass that brings the finding in, by running ever shorter prefixes of the pipeline.
Bisection bisect(const Job& job, const Lead& lead);

/// One sentence that names the pass, or says that none is to blame.
std::string describe(const Bisection& bisection);

}  // namespace stickler::toolchain
