#pragma once

#include "check/compare.h"
#include "toolchain/build.h"

namespace stickler::toolchain {

/// All that a `check` is told.
struct Job {
  BuildOptions build;
  check::Options compare;
};

check::Report comparePair(const Job& job, const BuildPair& pair);

}  // namespace stickler::toolchain
