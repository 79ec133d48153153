#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "model/board.h"
#include "support/types.h"

namespace stickler::machine {

/// Level-triggered lines, numbered as the bits of RISC-V's `mip`. A device says from when its line is high, so nothing
/// has to be ticked.
class InterruptLines {
 public:
  static constexpr unsigned kLines = model::kLastInterruptLine + 1, kSoftware = 3, kTimer = 7;

  InterruptLines() { raisedFrom_.fill(kNever); }

  void raiseFrom(unsigned line, Cycles time) { raisedFrom_.at(line) = time; }
  void lower(unsigned line) { raiseFrom(line, kNever); }

  uint32_t pending(Cycles now) const {
    uint32_t lines = 0;
    for (unsigned line = 0; line < kLines; ++line) lines |= static_cast<uint32_t>(raisedFrom_[line] <= now) << line;
    return lines;
  }

  /// When the first of these lines is high.
  Cycles earliest(uint32_t lines) const {
    Cycles first = kNever;
    for (; lines != 0; lines &= lines - 1) first = std::min(first, raisedFrom_[std::countr_zero(lines)]);
    return first;
  }

 private:
  std::array<Cycles, kLines> raisedFrom_{};
};

}  // namespace stickler::machine
