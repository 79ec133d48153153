#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/simulator.h"

namespace stickler::gdb {

/// A hart's registers as the debugger numbers them: the general ones, the program counter, and then the rest.
class RegisterTable {
 public:
  explicit RegisterTable(run::Simulator& simulator);

  /// GDB's target description.
  std::string describe() const;
  /// How many registers a `g` packet carries.
  size_t coreCount() const { return coreCount_; }
  /// The bytes are in the guest's order.
  std::optional<std::string> read(uint64_t number) const;
  bool write(uint64_t number, std::string_view bytes);

 private:
  enum class Kind : uint8_t { General, ProgramCounter, Float, System, Vector };
  struct Entry {
    std::string name;
    Kind kind{};
    /// A slot, or the number of a system or vector register.
    uint16_t place = 0;
    uint16_t bytes = 0;
  };

  /// Null for the program counter and the system registers.
  uint8_t* bytesOf(const Entry& entry) const;

  run::Simulator& simulator_;
  std::vector<Entry> entries_;
  size_t coreCount_ = 0;
};

}  // namespace stickler::gdb
