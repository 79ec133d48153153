#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <map>
#include <vector>

#include "model/board.h"
#include "support/types.h"

namespace stickler::machine {

/// Level-triggered lines: those of the hart, numbered as the bits of RISC-V's `mip`, and then the inputs of the board's
/// controller. A device schedules the cycle in which its line rises, so nothing has to be ticked.
class InterruptLines {
 public:
  static constexpr unsigned kLines = model::kFirstSource, kSoftware = 3, kTimer = 7, kExternal = 11;
  /// Two bits that `mip` reserves carry the interrupts that bypass it: a vectored controller's, and the periodic ones.
  static constexpr unsigned kVectored = 14, kPeriodic = 15;

  /// One device's output. A line is high while any of its wires is.
  class Wire {
   public:
    /// Not connected.
    Wire() = default;
    void raiseFrom(Cycles time) const {
      if (lines_ != nullptr) lines_->drive(line_, index_, time);
    }

   private:
    friend InterruptLines;
    Wire(InterruptLines* lines, unsigned line, size_t index) : lines_(lines), line_(line), index_(index) {}

    InterruptLines* lines_ = nullptr;
    unsigned line_ = 0;
    size_t index_ = 0;
  };

  InterruptLines() { raisedFrom_.fill(kNever); }

  Wire connect(std::optional<unsigned> line);
  /// Drives the line without a Wire, as the host and the embedding interface do.
  void raiseFrom(unsigned line, Cycles time) { drive(line, 0, time); }
  /// Lowers every wire of the line.
  void lower(unsigned line);
  /// Lowers every line and cuts every wire, whose devices must not be used again.
  void disconnectAll() { *this = {}; }

  Cycles raisedFrom(unsigned line) const { return raisedFrom_.at(line); }

  /// A mask of the hart's lines.
  uint32_t pending(Cycles now) const {
    uint32_t lines = 0;
    for (unsigned line = 0; line < kLines; ++line) lines |= static_cast<uint32_t>(raisedFrom_[line] <= now) << line;
    return lines;
  }

  /// When the first of these lines of the hart is high.
  Cycles earliest(uint32_t lines) const {
    Cycles first = kNever;
    for (; lines != 0; lines &= lines - 1) first = std::min(first, raisedFrom_[std::countr_zero(lines)]);
    return first;
  }

  /// When the next line rises that is not high yet.
  Cycles nextRise(Cycles now) const;

  /// Tells the board's controller which line was rescheduled.
  std::function<void(unsigned)> onChange;

 private:
  void drive(unsigned line, size_t wire, Cycles time);

  std::array<Cycles, model::kFirstSource + model::kMaximumSources> raisedFrom_{};
  std::map<unsigned, std::vector<Cycles>> wires_;
};

}  // namespace stickler::machine
