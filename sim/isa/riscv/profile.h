#pragma once

#include "ir/packet.h"
#include "support/bits.h"

namespace stickler::isa::riscv {

constexpr unsigned kRegisters = 32;
constexpr unsigned kZero = 0, kRa = 1, kSp = 2, kT0 = 5;

constexpr ir::Register integerSlot(unsigned number) { return static_cast<ir::Register>(number); }
constexpr ir::Register floatSlot(unsigned number) { return static_cast<ir::Register>(kRegisters + number); }
/// The address that LR reserved, with bit 0 set; or zero.
constexpr ir::Register kReservationSlot{2 * kRegisters};
/// Not zero while division by zero traps, on a core where it can.
constexpr ir::Register kDivideTrapSlot{2 * kRegisters + 1};

/// The upper half of a floating-point register that holds a single.
constexpr uint64_t kNanBox = ~lowMask(32);

/// An extension's bit in `misa`.
constexpr uint32_t extensionBit(char letter) { return 1U << (letter - 'a'); }

/// The base ISA and the single-letter extensions of a hart.
struct Profile {
  ir::Width width{};
  uint32_t extensions = 0;

  bool has(char letter) const { return (extensions & extensionBit(letter)) != 0; }
  unsigned xlen() const { return ir::bitsOf(width); }
  bool is64() const { return width == ir::Width::Bits64; }
  uint64_t truncate(uint64_t value) const { return zeroExtend(value, xlen()); }
  uint64_t topBit() const { return uint64_t{1} << (xlen() - 1); }
};

}  // namespace stickler::isa::riscv
