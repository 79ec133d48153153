#pragma once

#include "image/program.h"

namespace stickler::image {

/// Where the default board has its RAM.
constexpr uint64_t kDefaultRam = 0x8000'0000;

/// What an ELF file's headers say of the system that it was built for.
struct EnvironmentHints {
  bool hasLinuxNote = false;
  /// PT_GNU_STACK, which every toolchain for Linux gives, and GCC for bare metal does not.
  bool hasStackHeader = false;
  bool isPositionIndependent = false;
};

/// Tells Linux programs, newlib programs and firmware apart. The program's addresses must still be the file's own.
Environment environmentOf(const Program& program, const EnvironmentHints& hints);

}  // namespace stickler::image
