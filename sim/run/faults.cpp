#include "run/faults.h"

#include <fmt/core.h>

#include <algorithm>

#include "isa/trap_code.h"
#include "run/handlers.h"
#include "run/wait_solver.h"
#include "support/bits.h"
#include "support/text.h"

namespace stickler::run {
namespace {

using ir::TrapCause;
using machine::Memory;

constexpr const char* kBringUp = "`stickler bringup PROG.elf -o BOARD.toml` writes a board file for you";

std::string flagNames(uint64_t flags) {
  constexpr std::array kNames{"inexact", "underflow", "overflow", "divide by zero", "invalid"};
  std::vector<std::string> names;
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if (bitField(flags, bit, 1) != 0) names.emplace_back(kNames.at(bit));
  }
  return join(names, ", ");
}

std::string enableBit(ir::Unit unit, const image::Program& program, const model::Model& model) {
  if (unit == ir::Unit::Custom && model.gate)
    return fmt::format("bit {} of CSR {:#x}", model.gate->bit, model.gate->csr);
  if (program.architecture == image::Architecture::Hexagon) return "SSR.XE";
  return unit == ir::Unit::Float ? "mstatus.FS" : "mstatus.VS";
}

/// Memory that allows the access, or a plain register, is there: so it was PMP that refused.
bool isProtected(const ir::Trap& trap, const machine::Machine& machine) {
  const uint8_t needed = trap.cause == TrapCause::FetchFault   ? machine::kExecutable
                         : trap.cause == TrapCause::LoadFault  ? machine::kReadable
                         : trap.cause == TrapCause::StoreFault ? machine::kWritable
                                                               : 0;
  if (needed == 0 || !machine.permits) return false;
  const GuestAddress address{trap.value};
  const auto* attached = needed != machine::kExecutable ? machine.deviceAt(address) : nullptr;
  return attached != nullptr ? attached->device->isSteady(address - attached->range.base)
                             : machine.memory.allows({address, sizeof(uint32_t)}, needed);
}

std::string_view noteOnStripping(const image::Program& program) {
  return program.symbols.empty() && program.environment == image::Environment::BareMetal
             ? "the file is stripped, so if it talks through `tohost`, that cannot be found: keep the symbols; "
             : "";
}

}  // namespace

/// Zeros within the program's own code do not count: they are `c.unimp`, which compilers emit.
bool Explainer::ranIntoZeros(const ir::Trap& trap) const {
  const auto loads = [&](const image::Segment& segment) {
    return segment.executable && AddressRange{segment.physicalAddress, segment.bytes.size()}.contains(trap.pc);
  };
  std::array<uint8_t, 8> bytes{};
  return trap.cause == TrapCause::IllegalInstruction && std::ranges::none_of(program_.segments, loads) &&
         machine_.memory.peek(trap.pc, bytes) && bytes == decltype(bytes){};
}

std::string Explainer::describeTarget(GuestAddress address, std::string_view protection) const {
  if (const auto* attached = machine_.deviceAt(address)) {
    return fmt::format("address {:#x}, which the device '{}' refuses,", raw(address), attached->device->name());
  }
  // An access can start on a good page and end on a bad one.
  const uint8_t flags = machine_.memory.flagsAt(address) & machine_.memory.flagsAt(address + (sizeof(uint64_t) - 1));
  const std::string_view state = (flags & machine::kMapped) == 0     ? "unmapped"
                                 : (flags & machine::kReadable) == 0 ? "protected"
                                                                     : protection;
  return fmt::format("{} address {:#x}", state, raw(address));
}

std::string Explainer::causeOf(const ir::Trap& trap) const {
  constexpr std::array kUnits{"the FPU", "the vector unit", "the coprocessor"};
  const GuestAddress address{trap.value};
  const std::string detail = trap.detail.empty() ? "" : fmt::format(" ({})", trap.detail);
  if (isProtected(trap, machine_)) {
    const std::string_view verb = trap.cause == TrapCause::FetchFault  ? "jump to"
                                  : trap.cause == TrapCause::LoadFault ? "load from"
                                                                       : "store to";
    return fmt::format("{} address {:#x}, which PMP forbids,", verb, trap.value);
  }
  switch (trap.cause) {
    case TrapCause::FetchFault: return "jump to " + describeTarget(address, "non-executable");
    case TrapCause::LoadFault: return "load from " + describeTarget(address, "protected");
    case TrapCause::StoreFault:
      return trap.detail.empty() ? "store to " + describeTarget(address, "read-only") : trap.detail;
    case TrapCause::FetchMisaligned: return fmt::format("jump to misaligned address {:#x}", trap.value);
    case TrapCause::LoadMisaligned: return fmt::format("load from misaligned address {:#x}", trap.value);
    case TrapCause::StoreMisaligned: return fmt::format("store to misaligned address {:#x}", trap.value);
    case TrapCause::IllegalInstruction:
      if (ranIntoZeros(trap)) return fmt::format("jump to {:#x}, where the memory holds only zeros", raw(trap.pc));
      return (trap.value != 0 ? fmt::format("illegal instruction {:#010x}", trap.value)
                              : fmt::format("illegal instruction at {:#x}", raw(trap.pc))) +
             detail;
    case TrapCause::IllegalPacket: return "illegal packet" + detail;
    case TrapCause::Unimplemented: return fmt::format("the instruction `{}` is not implemented", trap.detail);
    case TrapCause::EndlessWait: return "endless wait" + detail;
    case TrapCause::UnitDisabled:
      return fmt::format("`{}` ran with {} disabled", hart_.disassemble(trap.pc), kUnits.at(trap.value));
    case TrapCause::DivideByZero: return "integer division by zero";
    case TrapCause::FloatException: return fmt::format("floating-point exception ({})", flagNames(trap.value));
    case TrapCause::Breakpoint: return "breakpoint";
    case TrapCause::Interrupt: return nameOfInterrupt(machine_.model.board, trap.value) + " with no handler";
    case TrapCause::SystemCall:
    case TrapCause::Semihosting: break;
  }
  return "environment call";
}

std::string Explainer::describe(const ir::Trap& trap) const {
  const bool isNowhere =
      (trap.cause == TrapCause::FetchFault && raw(trap.pc) == trap.value && !isProtected(trap, machine_)) ||
      ranIntoZeros(trap);
  const std::string_view kind = trap.cause == TrapCause::UnitDisabled    ? " [unit-disabled]"
                                : trap.cause == TrapCause::IllegalPacket ? " [illegal-packet]"
                                                                         : "";
  return printable(isNowhere ? causeOf(trap)
                             : fmt::format("{} in {}{}", causeOf(trap), debugInfo_.describe(trap.pc), kind));
}

std::string Explainer::helpForAccess(const ir::Trap& trap) const {
  const GuestAddress address{trap.value};
  if (machine_.deviceAt(address) != nullptr || isProtected(trap, machine_)) return {};
  const uint64_t page = alignDown(raw(address), Memory::kPageSize);
  const bool isFirmware = program_.environment == image::Environment::BareMetal;
  if ((machine_.memory.flagsAt(address) & machine::kMapped) != 0) {
    return isFirmware ? fmt::format("if this is RAM, declare it with --ram {:#x}:0x1000", page) : "";
  }
  const uint64_t stackPointer = machine_.state[hart_.traits().stackPointer];
  const bool isOnStack = raw(address) - stackPointer + Memory::kPageSize < 2 * Memory::kPageSize;
  std::vector<std::string> advice;
  if (isOnStack) {
    advice.emplace_back(isFirmware ? "the stack has overflowed, or is not set up" : "the stack has overflowed");
  } else if (page == 0) {
    advice.emplace_back("this looks like a null pointer");
  }
  // A process can be given devices too, but they are no cure for its stack, a null pointer or a wild jump.
  if (trap.cause == TrapCause::FetchFault) {
    if (isFirmware)
      advice.push_back(fmt::format(
          "if code is copied there, declare the memory with --ram {:#x}:SIZE; if it is a ROM, give --load or --stub",
          page));
  } else if (isFirmware || advice.empty()) {
    advice.push_back(fmt::format(
        "if this is a device, declare it with --mmio {0:#x}:0x1000 or in a board file; if it is memory, with --ram "
        "{0:#x}:SIZE",
        page));
  }
  if (isFirmware && page != 0 && !isOnStack) advice.emplace_back(kBringUp);
  return join(advice, "; ");
}

std::string Explainer::helpForPoll() const {
  std::vector<std::string> entries;
  for (const RequiredBits& required : solveEndlessPoll(machine_, hart_)) {
    // TOML's integers are signed.
    const std::string_view quote = (required.seen | required.value) >> 63 != 0 ? "\"" : "";
    entries.push_back(
        fmt::format(R"({{ kind = "sequence", base = {0:#x}, width = {1}, values = [{4}{2:#x}{4}, {4}{3:#x}{4}] }})",
                    raw(required.input.address), required.input.size, required.seen,
                    (required.seen & ~required.bits) | required.value, quote));
  }
  if (entries.empty()) return fmt::format("if it is a counter, declare a `window` or a timer there; {}", kBringUp);
  return fmt::format("{}; or say what it reads in one, and pass that with --model: device = [{}]", kBringUp,
                     join(entries, ", "));
}

std::string Explainer::helpForEnding() const {
  if (program_.environment != image::Environment::BareMetal) return "a process ends with the exit system call";
  return fmt::format(
      "{}a bare-metal program ends through a `tohost` symbol, semihosting, or a store of 0x5555 to 0x100000; to stop "
      "firmware that never ends, use --until or --max-instructions",
      noteOnStripping(program_));
}

std::string Explainer::helpFor(const ir::Trap& trap) const {
  switch (trap.cause) {
    case TrapCause::FetchFault:
    case TrapCause::LoadFault:
    case TrapCause::StoreFault: return helpForAccess(trap);
    case TrapCause::UnitDisabled:
      return fmt::format("set {} before this runs",
                         enableBit(static_cast<ir::Unit>(trap.value), program_, machine_.model));
    case TrapCause::IllegalInstruction:
      if (ranIntoZeros(trap)) return "a pointer to code is wrong, or code that runs from RAM was never copied there";
      if (const auto csr = isa::csrOf(trap.value);
          csr && program_.environment == image::Environment::BareMetal && !hart_.peekSystemRegister(*csr))
        return kBringUp;
      return program_.environment == image::Environment::ProxyKernel
                 ? "the program runs in user mode, as it is linked at 0x10000; link firmware at 0x80000000"
                 : "";
    case TrapCause::Breakpoint: return "compilers emit this for __builtin_trap() and on paths with undefined behaviour";
    case TrapCause::SystemCall:
      return "the program has set no trap handler, and the call's number is not one of Linux's";
    case TrapCause::EndlessWait: return helpForEnding();
    default: return {};
  }
}

Explanation Explainer::explain(const ir::Trap& trap, std::string_view remark) const {
  Explanation explanation{describe(trap).append(remark), helpFor(trap)};
  const GuestAddress returnAddress{machine_.state[hart_.traits().returnAddress]};
  if ((trap.cause == TrapCause::FetchFault || ranIntoZeros(trap)) && program_.symbolAt(returnAddress - 1) != nullptr) {
    explanation.message += "; the last call was in " + printable(debugInfo_.describe(returnAddress - 1));
  }
  return explanation;
}

Explanation Explainer::explainUnhandled(const ir::Trap& trap) const {
  const bool isInterrupt = trap.cause == TrapCause::Interrupt;
  const std::optional<GuestAddress> handler =
      hart_.hasHandler() ? hart_.handlerOf(isInterrupt ? std::optional<unsigned>(trap.value) : std::nullopt)
                         : std::nullopt;
  if (!handler) return explain(trap);
  if (!machine_.memory.allows({*handler, 2}, machine::kExecutable)) {
    return {fmt::format("{}; the trap handler cannot run, as mtvec holds the {}", explain(trap).message,
                        describeTarget(*handler, "non-executable")),
            "write the address of a handler to mtvec, aligned to 4 bytes"};
  }
  if (trap.pc != *handler) return explain(trap);
  return {describe(trap) + "; that is where mtvec points, so the trap handler cannot run",
          trap.cause == TrapCause::SystemCall ? "" : helpFor(trap)};
}

Explanation Explainer::explain(const Spin& spin) const {
  if (!spin.poll) {
    return {
        printable(fmt::format("endless loop in {}, with no interrupt to come", debugInfo_.describe(machine_.state.pc))),
        helpForEnding()};
  }
  const auto [pc, address, size] = *spin.poll;
  const auto* attached = machine_.deviceAt(address);
  const image::Symbol* symbol = program_.symbolAt(address);
  const std::string name = machine_.registerName(address);
  const std::string subject = attached != nullptr ? fmt::format("the register at {:#x} ({})", raw(address),
                                                                name.empty() ? attached->device->name() : name)
                              : symbol != nullptr ? fmt::format("'{}'", image::demangle(symbol->name))
                                                  : fmt::format("the memory at {:#x}", raw(address));
  const std::string message =
      printable(fmt::format("endless poll of {} in {}: nothing can change it", subject, debugInfo_.describe(pc)));
  if (attached == nullptr)
    return {message, fmt::format("{}no interrupt can come; if a device should change it, declare one there in a board "
                                 "file; if a handler should, give --interrupt HANDLER:PERIOD",
                                 noteOnStripping(program_))};
  return {message, helpForPoll()};
}

}  // namespace stickler::run
