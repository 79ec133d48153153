#pragma once

#include <string>
#include <vector>

#include "support/types.h"

namespace stickler::test {

struct ProgramShape {
  unsigned xlen = 64;
  /// It also reads counters, traps, takes timer interrupts and uses Zicond, so qemu-user cannot run it.
  bool machineMode = false;
};

/// Assembly that runs each of its cases in turn. Each leaves a record in `results`, which at the end is written to
/// standard output: digests of x0-x31, of f0-f31 and of `fcsr`, and then the memory that it worked on.
struct GeneratedProgram {
  static constexpr size_t kDigests = 66, kScratchBytes = 512, kRecordBytes = 8 * kDigests + kScratchBytes;

  std::string source;
  std::vector<std::string> cases;
};

/// Branches, loops and calls full of random instructions, one case for each seed.
GeneratedProgram randomSequences(ProgramShape shape, uint64_t firstSeed, size_t count);
/// Every computing instruction, in every rounding mode, on every pair of edge values.
GeneratedProgram edgeSweeps(unsigned xlen);

}  // namespace stickler::test
