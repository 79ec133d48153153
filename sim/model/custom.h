#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "support/types.h"

namespace stickler::model {

/// What a custom instruction leaves in `rd`, or what a custom CSR reads as.
struct CustomResult {
  enum class Kind : uint8_t {
    /// An instruction leaves `rd` alone. A CSR holds what was written.
    None,
    /// The next of `values`. A constant is a sequence of one.
    Sequence,
    FirstOperand,
    SecondOperand,
    /// These two are counters: two builds see different values.
    Cycles,
    Retired,
    /// The encoding is a standard instruction, which keeps its meaning and is an effect as well.
    Standard,
    /// Attached through the library.
    Function,
  };

  Kind kind = Kind::None;
  std::vector<uint64_t> values;
  std::function<uint64_t(uint64_t, uint64_t)> function;

  /// What the nth use gives, from 0. The last value repeats.
  uint64_t valueAt(uint64_t use) const { return values[std::min<uint64_t>(use, values.size() - 1)]; }
  bool isCounter() const { return kind == Kind::Cycles || kind == Kind::Retired; }
};

constexpr uint32_t kRdField = 0x1fU << 7, kRs1Field = 0x1fU << 15, kRs2Field = 0x1fU << 20;

/// A 32-bit instruction with R-type register fields. It is an effect, and it hides any standard meaning of its
/// encodings.
struct CustomInstruction {
  std::string name;
  uint32_t mask = 0;
  uint32_t match = 0;
  /// How many of `rs1` and `rs2` it reads.
  uint8_t operands = 0;
  CustomResult result;
  /// It needs ir::Unit::Custom, which the model's gate turns on.
  bool gated = false;
  /// The LLVM intrinsic that compiles to it, such as "llvm.riscv.orc.b", without a type suffix. May be empty.
  std::string intrinsic;

  bool matches(uint32_t encoding) const { return (encoding & mask) == match; }
};

/// One CSR, or a family of them.
struct CustomRegister {
  std::string name;
  uint32_t mask = 0;
  uint32_t match = 0;
  uint64_t resetValue = 0;
  /// Its kind is None, Sequence, Cycles or Retired.
  CustomResult result;

  bool matches(uint32_t number) const { return (number & mask) == match; }
};

/// The bit of a standard or custom CSR that turns ir::Unit::Custom on.
struct Gate {
  uint32_t csr = 0;
  uint8_t bit = 0;

  bool operator==(const Gate&) const = default;
};

}  // namespace stickler::model
