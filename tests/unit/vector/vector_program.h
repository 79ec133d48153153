#pragma once

#include <string>
#include <vector>

#include "support/types.h"

namespace stickler::test {

enum class Judge : uint8_t { Interpreter, Qemu7 };

struct VectorShape {
  unsigned xlen = 64;
  unsigned vlen = 128;
  /// The program leaves out what the judge lacks, or gets wrong.
  Judge judge{};
  /// Other instructions in the same block write its sources before it, and read its result after it.
  bool isChained = false;
};

/// A Linux program that runs every vector instruction once, each on random registers, and writes a record of each to
/// standard output: the vector registers, and then these words.
struct VectorProgram {
  static constexpr const char* kWords[] = {"the signal",
                                           "vstart at the signal",
                                           "the integer result",
                                           "the float result",
                                           "fcsr",
                                           "vcsr",
                                           "vl",
                                           "vtype",
                                           "vstart",
                                           "memory"};

  std::string source;
  std::vector<std::string> cases;
  size_t recordBytes = 0;
};

VectorProgram randomVectorProgram(const VectorShape& shape, uint64_t seed);

}  // namespace stickler::test
