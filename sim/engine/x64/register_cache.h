#pragma once

#include "engine/passes/region.h"
#include "engine/x64/location.h"
#include "machine/hart.h"

namespace stickler::engine::x64 {

class Assembly;

/// The architecture's most used registers. Every region starts and ends with this map.
RegisterAssignment standardRegisterMap(const machine::HartTraits& traits, size_t gprs);

/// The map with the registers that are most in demand, in place of those that are least.
RegisterAssignment mapForLoop(RegisterAssignment map, const Demand& demand, const machine::HartTraits& traits);

/// Goes from one map to another. It keeps rax and the flags. What is narrow in `to` must be known to be extended.
void emitRebinding(Assembly& code, RegisterAssignment from, const RegisterAssignment& to);
bool needsRebinding(const RegisterAssignment& from, const RegisterAssignment& to);

/// Gives host registers to the guest's as the code goes along, and takes them from those that are least in demand.
class RegisterCache {
 public:
  /// A guest goes to its host register in `usual` if that is about as good as any, so that little has to move when
  /// paths join.
  RegisterCache(Assembly& code, const RegisterAssignment& start, const RegisterAssignment& usual)
      : map(start), code_(code), usual_(usual) {}

  /// Loads what the packet reads and finds registers for what it writes, where the demand after it says that this pays.
  void prepare(const ir::Packet& packet, const Demand& demand, const Facts& facts);

  Location home(ir::Register reg) const;
  /// Where the packet's Write puts the register.
  Location nextHome(ir::Register reg) const;
  void noteWrite(ir::Register reg, bool narrow);

  bool isNarrow(ir::Register reg) const;
  /// Extends the sign of a narrow value in place.
  void widen(const Location& host);

  RegisterAssignment map;

 private:
  using HostSet = std::bitset<RegisterAssignment::kHostRegisters>;

  std::optional<size_t> bindingForWrite(ir::Register reg) const;
  std::optional<size_t> vacate(ir::Register reg, int worth, const Demand& demand, const HostSet& kept);

  Assembly& code_;
  RegisterAssignment usual_;
  /// Host registers whose clean guests give way at a Write of this packet.
  std::vector<std::pair<ir::Register, size_t>> claims_;
};

}  // namespace stickler::engine::x64
