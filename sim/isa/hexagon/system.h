#pragma once

#include <array>

#include "machine/hart.h"
#include "machine/machine.h"

namespace stickler::isa::hexagon {

enum class Counts : uint8_t { Cycles, Packets, Time };

/// The registers that are not plain slots: USR, SSR and the counters. A control register goes by its own number, and a
/// supervisor's register by its number plus 32.
class SystemRegisters {
 public:
  /// Supervisor mode, with HVX on and the counters readable from user mode.
  explicit SystemRegisters(machine::Machine& machine);

  /// Runs one of the System ops that the transfer and cache instructions lift to.
  machine::SystemResult run(uint64_t request, uint64_t value);

  bool inUserMode() const;
  static std::vector<machine::SystemRegisterInfo> list();
  std::optional<uint64_t> peek(uint16_t number) const;
  bool poke(uint16_t number, uint64_t value);

 private:
  uint64_t count(Counts what) const;
  void setStatus(uint32_t value);

  machine::Machine& machine_;
  uint32_t status_ = 0;
  /// What writes have added to the cycles and the packets.
  std::array<uint64_t, 2> offsets_{};
};

}  // namespace stickler::isa::hexagon
