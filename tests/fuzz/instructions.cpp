#include <fmt/core.h>

#include <cstdlib>

#include "fuzzing.h"
#include "support/bits.h"

namespace stickler {
namespace {

using image::Architecture;

/// Steps over what traps, so that the bytes after it run too.
machine::CpuState runOn(engine::Kind engine, Architecture architecture, std::string_view code) {
  run::Options options = fuzzing::quietOptions(architecture);
  options.engine = {.kind = engine, .compileAfter = 0};
  run::Simulator simulator(fuzzing::programOf(code, architecture), std::move(options));
  machine::CpuState& state = simulator.machine().state;
  state.enabledUnits = machine::unitBit(ir::Unit::Float) | machine::unitBit(ir::Unit::Vector);
  // Every other register points into RAM, and the rest are wild.
  const machine::HartTraits& traits = simulator.hart().traits();
  for (const ir::Register slot : traits.hotRegisters) {
    const uint64_t value = raw(slot) % 2 == 0 ? raw(fuzzing::kCodeAddress + 0x10000) + raw(slot) * uint64_t{256}
                                              : raw(slot) * 0x9e37'79b9'7f4a'7c15;
    state[slot] = zeroExtend(value, ir::bitsOf(traits.addressWidth));
  }
  for (int traps = 0; traps < 16; ++traps) {
    const run::Outcome outcome = simulator.run(300);
    if (outcome.kind != run::Outcome::Kind::Trapped) break;
    state.pc = GuestAddress{zeroExtend(raw(state.pc) + outcome.trap.packetSize, ir::bitsOf(traits.addressWidth))};
  }
  return state;
}

}  // namespace

/// The first byte chooses the architecture.
void fuzzing::tryInput(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto architecture =
      static_cast<Architecture>(static_cast<uint8_t>(bytes.front()) % (raw(Architecture::Hexagon) + 1));
  const machine::CpuState slow = runOn(engine::Kind::Interpreter, architecture, bytes.substr(1));
  const machine::CpuState fast = runOn(engine::Kind::Jit, architecture, bytes.substr(1));
  if (slow.registers == fast.registers && slow.floatControls == fast.floatControls && slow.pc == fast.pc &&
      slow.retired == fast.retired && slow.cycles == fast.cycles) {
    return;
  }
  fmt::print(stderr, "the engines differ: pc {:#x} and {:#x}, cycles {} and {}\n", raw(slow.pc), raw(fast.pc),
             raw(slow.cycles), raw(fast.cycles));
  for (size_t slot = 0; slot < ir::kRegisterSlots; ++slot) {
    if (slow.registers[slot] != fast.registers[slot])
      fmt::print(stderr, "slot {}: {:#x} and {:#x}\n", slot, slow.registers[slot], fast.registers[slot]);
  }
  std::abort();
}

}  // namespace stickler
