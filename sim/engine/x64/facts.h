#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>

#include "ir/packet.h"

namespace stickler::engine::x64 {

/// What is known at a point in generated code, so that a check need not be repeated.
struct Facts {
  /// Nothing is ever known of higher slots.
  static constexpr size_t kRegisters = 96;
  static constexpr bool tracks(ir::Register reg) { return raw(reg) < kRegisters; }

  /// An address that was checked against the limit may take this many steps of this size and stay in the guard zones.
  static constexpr uint8_t kMaxSteps = 100;
  static constexpr int64_t kStepBytes = 4096;

  /// For each register: 0 if it may hold any address, 1 if it was checked or used, and one more for each step since.
  std::array<uint8_t, kRegisters> addressSteps{};
  /// It holds a properly boxed single.
  std::bitset<kRegisters> boxed;
  /// The instruction-cache line that was fetched last.
  std::optional<uint64_t> fetchedLine;
  /// It holds the floating-point flags as they now are.
  std::optional<ir::Register> flagsCopy;

  /// Keeps what both know.
  void meet(const Facts& other) {
    for (size_t reg = 0; reg < kRegisters; ++reg) {
      const auto [fewer, more] = std::minmax(addressSteps[reg], other.addressSteps[reg]);
      addressSteps[reg] = fewer == 0 ? 0 : more;
    }
    boxed &= other.boxed;
    if (fetchedLine != other.fetchedLine) fetchedLine.reset();
    if (flagsCopy != other.flagsCopy) flagsCopy.reset();
  }
};

}  // namespace stickler::engine::x64
