#include "run/faults.h"

#include <fmt/core.h>

#include "support/bits.h"
#include "support/text.h"

namespace stickler::run {
namespace {

using ir::TrapCause;
using machine::Memory;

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

}  // namespace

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
  switch (trap.cause) {
    case TrapCause::FetchFault: return "jump to " + describeTarget(address, "non-executable");
    case TrapCause::LoadFault: return "load from " + describeTarget(address, "protected");
    case TrapCause::StoreFault:
      return trap.detail.empty() ? "store to " + describeTarget(address, "read-only") : trap.detail;
    case TrapCause::FetchMisaligned: return fmt::format("jump to misaligned address {:#x}", trap.value);
    case TrapCause::LoadMisaligned: return fmt::format("load from misaligned address {:#x}", trap.value);
    case TrapCause::StoreMisaligned: return fmt::format("store to misaligned address {:#x}", trap.value);
    case TrapCause::IllegalInstruction:
      return fmt::format(
          "illegal instruction {}{}",
          trap.value != 0 ? fmt::format("{:#010x}", trap.value) : "at " + fmt::format("{:#x}", raw(trap.pc)), detail);
    case TrapCause::IllegalPacket: return "illegal packet" + detail;
    case TrapCause::Unimplemented: return fmt::format("the instruction `{}` is not implemented", trap.detail);
    case TrapCause::EndlessWait: return "endless wait" + detail;
    case TrapCause::UnitDisabled:
      return fmt::format("`{}` ran with {} disabled", hart_.disassemble(trap.pc), kUnits.at(trap.value));
    case TrapCause::DivideByZero: return "integer division by zero";
    case TrapCause::FloatException: return fmt::format("floating-point exception ({})", flagNames(trap.value));
    case TrapCause::Breakpoint: return "breakpoint";
    case TrapCause::Interrupt: return fmt::format("interrupt {} with no handler", trap.value);
    case TrapCause::SystemCall:
    case TrapCause::Semihosting: break;
  }
  return "environment call";
}

std::string Explainer::describe(const ir::Trap& trap) const {
  const bool isNowhere = trap.cause == TrapCause::FetchFault && raw(trap.pc) == trap.value;
  const std::string_view kind = trap.cause == TrapCause::UnitDisabled    ? " [unit-disabled]"
                                : trap.cause == TrapCause::IllegalPacket ? " [illegal-packet]"
                                                                         : "";
  return printable(isNowhere ? causeOf(trap)
                             : fmt::format("{} in {}{}", causeOf(trap), debugInfo_.describe(trap.pc), kind));
}

std::string Explainer::helpForAccess(GuestAddress address) const {
  if (machine_.deviceAt(address) != nullptr) return {};
  const uint64_t page = alignDown(raw(address), Memory::kPageSize);
  if ((machine_.memory.flagsAt(address) & machine::kMapped) != 0) {
    return program_.environment == image::Environment::BareMetal
               ? fmt::format("if this is RAM, declare it with --ram {:#x}:0x1000", page)
               : "";
  }
  const uint64_t stackPointer = machine_.state[hart_.traits().stackPointer];
  const bool isOnStack = raw(address) - stackPointer + Memory::kPageSize < 2 * Memory::kPageSize;
  const std::string_view suspicion = isOnStack   ? "the stack has overflowed, or is not set up; "
                                     : page == 0 ? "this looks like a null pointer; "
                                                 : "";
  return fmt::format(
      "{0}if this is a device, declare it with --mmio {1:#x}:0x1000 or in a board file; if it is memory, with --ram "
      "{1:#x}:SIZE",
      suspicion, page);
}

std::string Explainer::helpForEnding() const {
  if (program_.environment != image::Environment::BareMetal) return "a process ends with the exit system call";
  return "a bare-metal program ends through a `tohost` symbol, semihosting, or a store of 0x5555 to 0x100000; to stop "
         "firmware that never ends, use --until or --max-instructions";
}

std::string Explainer::helpFor(const ir::Trap& trap) const {
  switch (trap.cause) {
    case TrapCause::FetchFault:
    case TrapCause::LoadFault:
    case TrapCause::StoreFault: return helpForAccess(GuestAddress{trap.value});
    case TrapCause::UnitDisabled:
      return fmt::format("set {} before this runs",
                         enableBit(static_cast<ir::Unit>(trap.value), program_, machine_.model));
    case TrapCause::IllegalInstruction:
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

Explanation Explainer::explain(const ir::Trap& trap) const {
  Explanation explanation{describe(trap), helpFor(trap)};
  const GuestAddress returnAddress{machine_.state[hart_.traits().returnAddress]};
  if (trap.cause == TrapCause::FetchFault && program_.symbolAt(returnAddress - 1) != nullptr) {
    explanation.message += "; the last call was in " + printable(debugInfo_.describe(returnAddress - 1));
  }
  return explanation;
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
  const std::string subject = attached != nullptr
                                  ? fmt::format("the register at {:#x} ({})", raw(address), attached->device->name())
                              : symbol != nullptr ? fmt::format("'{}'", image::demangle(symbol->name))
                                                  : fmt::format("the memory at {:#x}", raw(address));
  const std::string message =
      printable(fmt::format("endless poll of {} in {}: nothing can change it", subject, debugInfo_.describe(pc)));
  if (attached == nullptr)
    return {message, "no interrupt can come; if a device should change it, declare one there in a board file"};
  return {message, fmt::format("say what it reads in a board file, and pass that with --model:\n"
                               "  device = [{{ kind = \"sequence\", base = {:#x}, width = {}, values = [0, {:#x}] }}]",
                               raw(address), size, lowMask(std::min(size * 8U, 63U)))};
}

}  // namespace stickler::run
