#pragma once

#include <span>

#include "ir/packet.h"

namespace stickler::isa::riscv {

/// Where one of the floating-point controls lies in a CSR.
struct FloatField {
  uint16_t csr;
  ir::FloatControl control;
  uint8_t lowest;
  uint8_t bits;
};

constexpr uint16_t kFflags = 1, kFrm = 2, kFcsr = 3;

constexpr FloatField kFloatFields[] = {
    {kFflags, ir::FloatControl::Flags, 0, 5},
    {kFrm, ir::FloatControl::Rounding, 0, 3},
    {kFcsr, ir::FloatControl::Flags, 0, 5},
    {kFcsr, ir::FloatControl::Rounding, 5, 3},
};

/// Empty for any other CSR.
constexpr std::span<const FloatField> floatFieldsOf(uint16_t csr) {
  if (csr < kFflags || csr > kFcsr) return {};
  return std::span(kFloatFields).subspan(csr - kFflags, csr == kFcsr ? 2 : 1);
}

}  // namespace stickler::isa::riscv
