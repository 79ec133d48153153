#pragma once

#include <array>
#include <optional>

#include "machine/machine.h"

namespace stickler::isa::riscv {

/// Who writes a counter. An instruction's write takes effect after that instruction has been counted.
enum class Writer : uint8_t { Instruction, Debugger };

/// mcycle, time, minstret and mhpmcounter3-31, numbered as in `mcounteren`. None is incremented: each is computed
/// when it is read, from one of the machine's own counts.
class Counters {
 public:
  static constexpr unsigned kCount = 32, kCycle = 0, kTime = 1, kRetired = 2;

  explicit Counters(machine::Machine& machine) : machine_(machine) {}

  uint64_t read(unsigned index) const;
  void write(unsigned index, uint64_t value, Writer writer);

  uint64_t selector(unsigned index) const { return counters_.at(index).selector; }
  /// A selector that the core does not know counts nothing, and reads back as zero.
  void select(unsigned index, uint64_t selector, Writer writer);

  uint32_t inhibited() const { return inhibited_; }
  void inhibit(uint32_t mask, Writer writer);

 private:
  struct Counter {
    /// The counter's value when the machine's count of its event was `since`.
    uint64_t value = 0;
    uint64_t since = 0;
    uint64_t selector = 0;
    std::optional<model::Event> event;
  };

  uint64_t source(unsigned index) const;
  uint64_t sourceAfter(unsigned index, Writer writer) const;
  uint64_t valueAt(unsigned index, uint64_t count) const;

  machine::Machine& machine_;
  std::array<Counter, kCount> counters_{};
  uint32_t inhibited_ = 0;
};

}  // namespace stickler::isa::riscv
