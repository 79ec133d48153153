#pragma once

#include <string_view>

#include "ir/vector.h"

namespace stickler::isa::riscv {

/// The elements of one operand.
struct Elements {
  enum class Size : uint8_t { None, Mask, Eighth, Quarter, Half, Single, Double, Index, Index16 };

  ir::LaneType type{};
  /// Relative to SEW. An Index is SEW wide in a vector, and XLEN wide in a scalar.
  Size size = Size::None;

  bool exists() const { return size != Size::None; }
};

/// Which fields give the function's a, b and c.
enum class OperandOrder : uint8_t {
  Plain,         // vs2, vs1
  Swapped,       // vs1, vs2
  Accumulating,  // vs1, vs2, vd
  Overwriting,   // vs1, vd, vs2
  WithCarry,     // vs2, vs1, and v0 in place of a mask
};

enum VectorTrait : uint16_t {
  kInverts = 1,
  kReduces = 2,
  kUnsignedImmediate = 4,
  /// The destination may not overlap a source at all.
  kApart = 8,
  /// It cannot be resumed, so `vstart` must be zero.
  kFromStart = 16,
  /// No rounding mode can change its result.
  kExact = 32,
  kTruncates = 64,
  kToOdd = 128,
  /// The Zve extensions lack it for 64-bit elements.
  kHighProduct = 256,
};

/// A computing vector instruction, in all of its .vv, .vx, .vi and .vf forms. In those, a scalar or an immediate stands
/// for `vs1`.
struct VectorForm {
  /// LLVM's name, with or without the suffix for its operands: VADD stands for VADD_VV, VADD_VX and VADD_VI.
  std::string_view name;
  ir::VectorFunction function{};
  Elements vd, vs2, vs1;
  OperandOrder order = OperandOrder::Plain;
  uint16_t traits = 0;
  ir::FloatOp floatOp{};
  ir::FloatFunction (*estimate)(unsigned bits) = nullptr;

  bool has(VectorTrait trait) const { return (traits & trait) != 0; }
};

/// Null for any other instruction.
const VectorForm* findVectorForm(std::string_view name);

}  // namespace stickler::isa::riscv
