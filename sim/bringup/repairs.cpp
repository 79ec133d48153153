#include "bringup/repairs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "bringup/controllers.h"
#include "isa/trap_code.h"

namespace stickler::bringup {
namespace {

using Kind = Guess::Kind;
using machine::Memory;

/// Below this, an address is a null pointer with an offset.
constexpr uint64_t kNullBytes = 0x100;

AddressRange blockAt(GuestAddress address, uint64_t bytes) {
  return {GuestAddress{alignDown(raw(address), bytes)}, bytes};
}

bool holdsDevice(const machine::Machine& machine, AddressRange range) {
  for (GuestAddress page = range.base; page < range.end(); page = page + Memory::kPageSize) {
    if ((machine.memory.flagsAt(page) & machine::kHasDevice) != 0) return true;
  }
  return false;
}

/// The stack, and what lies close above the data or next to RAM. Another build uses other bytes of it, so the range is
/// generous.
std::optional<AddressRange> likelyMemory(GuestAddress address, run::Simulator& simulator) {
  constexpr uint64_t kBlock = 64U << 10, kAboveData = 1U << 20;
  const machine::Machine& machine = simulator.machine();
  const uint64_t stackPointer = machine.state[simulator.hart().traits().stackPointer];
  const AddressRange block = blockAt(address, kBlock), page = blockAt(address, Memory::kPageSize);
  if (raw(block.end()) > Memory::kAddressLimit || raw(block.end()) == 0) return std::nullopt;
  bool isMemory = raw(address) - stackPointer + Memory::kPageSize < 2 * Memory::kPageSize ||
                  machine.memory.allows({page.base - 1, 1}, machine::kWritable);
  AddressRange range = block;
  for (const image::Segment& segment : simulator.program().segments) {
    if (!segment.writable || address - segment.virtualRange.base >= kAboveData) continue;
    isMemory = true;
    const GuestAddress base = std::min(range.base, blockAt(segment.virtualRange.base, Memory::kPageSize).base);
    range = {base, block.end() - base};
  }
  if (!isMemory) return std::nullopt;
  return holdsDevice(machine, range) ? page : range;
}

std::optional<Guess> repairAccess(const ir::Trap& trap, const Firmware& firmware, run::Simulator& simulator) {
  const machine::Machine& machine = simulator.machine();
  const GuestAddress address{trap.value};
  const AddressRange page = blockAt(address, Memory::kPageSize);
  if (trap.value < kNullBytes || machine.deviceAt(address) != nullptr || raw(page.end()) == 0) return std::nullopt;
  const std::string place = firmware.describe(trap.pc);
  if (machine.memory.allows({address, 1}, machine::kMapped)) {
    if (machine.permits || machine.memory.allows({address, 1}, machine::kWritable)) return std::nullopt;
    return Guess{Kind::Memory, fmt::format("{} writes to flash at {:#x}.", place, trap.value), page};
  }
  if (const std::optional<AddressRange> memory = likelyMemory(address, simulator))
    return Guess{Kind::Memory, fmt::format("{} uses {:#x}, which lies near the stack or the data.", place, trap.value),
                 *memory};
  return Guess{.kind = Kind::Registers,
               .reason = fmt::format("Registers, first used in {}.", place),
               // A null pointer must still fault.
               .range = raw(page.base) == 0 ? AddressRange{GuestAddress{kNullBytes}, page.size - kNullBytes} : page,
               .fillsGaps = holdsDevice(machine, page) || raw(address) >= Memory::kAddressLimit};
}

const image::Symbol* findResetHandler(const image::Program& program) {
  const auto found = std::ranges::find_if(program.symbols, [&](const image::Symbol& symbol) {
    std::string letters;
    for (const unsigned char letter : symbol.name) {
      if (letter != '_') letters += static_cast<char>(std::tolower(letter));
    }
    return (letters == "resethandler" || letters == "handlereset") && symbol.range.base != program.entry;
  });
  return found == program.symbols.end() ? nullptr : &*found;
}

std::optional<Guess> repairJump(GuestAddress target, const Firmware& firmware, run::Simulator& simulator,
                                bool jumpedToInput) {
  const machine::Machine& machine = simulator.machine();
  const image::Program& program = simulator.program();
  const GuestAddress caller = GuestAddress{machine.state[simulator.hart().traits().returnAddress]} - 1;
  if (const auto* attached = machine.deviceAt(target);
      attached != nullptr && attached->device->peek(target - attached->range.base, 2).value_or(0) != 0) {
    return Guess{Kind::Memory, fmt::format("Code is copied to {:#x}.", raw(target)),
                 blockAt(target, Memory::kPageSize)};
  }
  if (machine.memory.allows({target, 1}, machine::kMapped) || (raw(target) < kNullBytes && !jumpedToInput))
    return std::nullopt;
  if (machine.memory.allows({caller, 1}, machine::kExecutable)) {
    const image::Symbol* symbol = program.symbolAt(target);
    const std::string name = symbol != nullptr && symbol->range.base == target ? symbol->name + " at " : "";
    return Guess{Kind::Stub,
                 fmt::format("{} calls {}{:#x}, where the chip has a ROM. With its image, use [[load]] instead.",
                             firmware.describe(caller), name, raw(target)),
                 {target, 1}};
  }
  const image::Symbol* reset = findResetHandler(program);
  if (reset == nullptr || machine.model.board.entry) return std::nullopt;
  return Guess{
      .kind = Kind::Entry,
      .reason = fmt::format("The entry point jumps to {:#x}, a boot ROM, which would go on from here.", raw(target)),
      .name = reset->name};
}

/// Start-up code flushes the TLB even where it never turns paging on, and then that does nothing.
std::optional<Guess> repairInstruction(const ir::Trap& trap, const Firmware& firmware, machine::Hart& hart) {
  constexpr std::string_view kName = "sfence.vma";
  if (hart.privilege() == 0 || !hart.disassemble(trap.pc).starts_with(kName)) return std::nullopt;
  return Guess{.kind = Kind::Instruction,
               .reason = fmt::format("{} flushes the TLB, and the hart has none.", firmware.describe(trap.pc)),
               .range = {GuestAddress{trap.value & ~uint64_t{model::kRs1Field | model::kRs2Field}}, 1},
               .name = std::string(kName)};
}

}  // namespace

std::optional<Guess> repairFor(const ir::Trap& trap, const Firmware& firmware, run::Simulator& simulator,
                               bool jumpedToInput) {
  switch (trap.cause) {
    case ir::TrapCause::LoadFault:
    case ir::TrapCause::StoreFault: return repairAccess(trap, firmware, simulator);
    case ir::TrapCause::FetchFault: return repairJump(GuestAddress{trap.value}, firmware, simulator, jumpedToInput);
    case ir::TrapCause::IllegalInstruction: break;
    default: return std::nullopt;
  }
  const std::optional<uint16_t> csr = isa::csrOf(trap.value);
  if (!csr) return repairInstruction(trap, firmware, simulator.hart());
  if (simulator.hart().peekSystemRegister(*csr)) return std::nullopt;
  if (std::optional<Guess> controller = guessControllerOf(*csr, trap.pc, firmware)) return controller;
  return Guess{
      Kind::Csr, fmt::format("A vendor's CSR, first used in {}.", firmware.describe(trap.pc)), {GuestAddress{*csr}, 1}};
}

}  // namespace stickler::bringup
