#include "run/handlers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "isa/trap_code.h"
#include "machine/controllers.h"
#include "machine/register_devices.h"
#include "run/start_up.h"
#include "support/error.h"
#include "support/text.h"

namespace stickler::run {
namespace {

using image::Symbol;

/// The addresses of the `mret` instructions among these bytes.
std::vector<GuestAddress> findTrapReturns(std::span<const uint8_t> bytes, GuestAddress base) {
  std::vector<GuestAddress> found;
  for (auto next = bytes.begin();; ++next) {
    next = std::search(next, bytes.end(), isa::kTrapReturnCode.begin(), isa::kTrapReturnCode.end());
    if (next == bytes.end()) return found;
    if (const GuestAddress address = base + (next - bytes.begin()); raw(address) % 2 == 0) found.push_back(address);
  }
}

/// Where each entry of the vector table leads, or zero.
std::vector<GuestAddress> readVectorTable(const machine::Machine& machine, machine::Hart& hart) {
  constexpr unsigned kMostEntries = 256, kStandardEntries = 32, kJumpBytes = 4;
  const uint64_t mtvec = hart.peekSystemRegister(isa::kTrapVectorCsr).value_or(0);
  const uint64_t clicTable = hart.peekSystemRegister(isa::kVectorTableCsr).value_or(0);
  const GuestAddress table{clicTable != 0 ? clicTable : alignDown(mtvec, 4)};
  const uint8_t pointerBytes = ir::bitsOf(hart.traits().addressWidth) / 8;
  std::vector<GuestAddress> entries;
  for (uint64_t index = 0; (clicTable != 0 || (mtvec & 1) != 0) && index < kMostEntries; ++index) {
    uint64_t word = 0;
    if (!machine.memory.peek(table + index * pointerBytes, {reinterpret_cast<uint8_t*>(&word), pointerBytes})) break;
    // Without a controller that keeps it, the bit of `mtvec` that says which kind of table this is gets lost.
    const ir::Packet jump = hart.lift(table + index * kJumpBytes);
    const bool isAddress =
        word != 0 && word % 2 == 0 && machine.memory.allows({GuestAddress{word}, 2}, machine::kExecutable);
    const bool isJump = jump.size == kJumpBytes && jump.exits.size() == 1 && !jump.exits[0].conditional() &&
                        !jump.exits[0].indirect() && jump.exits[0].kind == ir::ExitKind::Jump;
    if (!isAddress && (!isJump || index >= kStandardEntries) && word != 0 && index != 0) break;
    entries.push_back(isAddress ? GuestAddress{word} : isJump ? jump.exits[0].target : GuestAddress{});
  }
  return entries;
}

}  // namespace

std::string nameOfInterrupt(const model::Board& board, unsigned number) {
  if (number < model::kFirstSource) return fmt::format("interrupt {}", number);
  if (number < model::kFirstPeriodic) return fmt::format("irq {}", number - model::kFirstSource);
  const model::PeriodicInterrupt& periodic = board.interrupts.at(number - model::kFirstPeriodic);
  return "interrupt " + (periodic.handler.empty() ? std::to_string(periodic.cause) : periodic.handler);
}

bool returnsFromTrap(const Symbol& function, const image::Program& program) {
  return std::ranges::any_of(program.segments, [&](const image::Segment& segment) {
    return std::ranges::any_of(findTrapReturns(segment.bytes, segment.virtualRange.base),
                               [&](GuestAddress address) { return function.range.contains(address); });
  });
}

bool mayReturn(const Symbol& function, machine::Hart& hart) {
  for (GuestAddress pc = function.range.base; function.range.contains(pc);) {
    const ir::Packet packet = hart.lift(pc);
    for (const ir::Exit& exit : packet.exits) {
      if (exit.kind != ir::ExitKind::Call && (exit.indirect() || !function.range.contains(exit.target))) return true;
    }
    pc = pc + std::max<uint64_t>(packet.size, 2);
  }
  return false;
}

std::vector<Handler> findHandlers(const image::Program& program, const machine::Machine& machine, machine::Hart& hart) {
  if (program.environment != image::Environment::BareMetal) return {};
  std::map<GuestAddress, Handler> found;
  for (const image::Segment& segment : program.segments) {
    for (const GuestAddress address : findTrapReturns(segment.bytes, segment.virtualRange.base)) {
      const Symbol* symbol = program.symbolAt(address);
      if (symbol != nullptr && symbol->kind == Symbol::Kind::Function)
        found[symbol->range.base] = {symbol->name, symbol->range.base};
    }
  }
  // The first entry is for exceptions or for the reset.
  const std::vector<GuestAddress> table = readVectorTable(machine, hart);
  for (unsigned index = 1; index < table.size(); ++index) {
    const Symbol* symbol = raw(table[index]) != 0 ? program.symbolAt(table[index]) : nullptr;
    if (symbol == nullptr || symbol->range.base != table[index] || symbol->kind != Symbol::Kind::Function) continue;
    constexpr ptrdiff_t kManyEntries = 3;
    if (std::ranges::count(table, table[index]) >= kManyEntries) {
      found.erase(table[index]);
    } else if (mayReturn(*symbol, hart)) {
      found[table[index]] = {symbol->name, table[index], index};
    }
  }
  std::vector<Handler> handlers;
  handlers.reserve(found.size());
  for (auto& [address, handler] : found) handlers.push_back(std::move(handler));
  return handlers;
}

PeriodicInterrupts::PeriodicInterrupts(const image::Program& program, machine::Machine& machine)
    : machine_(machine), interrupts_(machine.model.board.interrupts) {
  for (const model::PeriodicInterrupt& interrupt : interrupts_) {
    machine::PeriodicHandler& handler = machine.periodicHandlers.emplace_back(
        machine::PeriodicHandler{.cause = interrupt.cause, .savesRegisters = interrupt.savesRegisters});
    if (interrupt.handler.empty()) continue;
    handler.address = findPlace(program, interrupt.handler);
    const Symbol* symbol = program.symbolAt(*handler.address);
    if (!machine.memory.allows({*handler.address, 2}, machine::kExecutable) ||
        (symbol != nullptr && symbol->kind == Symbol::Kind::Object && symbol->range.base == handler.address)) {
      throw UserError(fmt::format("the interrupt handler '{}' is not code", printable(interrupt.handler)));
    }
    handler.isCalled = symbol != nullptr && symbol->kind == Symbol::Kind::Function && symbol->range.size != 0 &&
                       !returnsFromTrap(*symbol, program);
  }
  if (!interrupts_.empty()) machine.addDeviceBuilder([this] { connect(); });
}

void PeriodicInterrupts::connect() {
  wire_ = machine_.interrupts.connect(machine::InterruptLines::kPeriodic);
  due_.assign(interrupts_.size(), kNever);
  for (size_t index = 0; index < interrupts_.size(); ++index) {
    const model::PeriodicInterrupt& interrupt = interrupts_[index];
    const auto start = [this, index, &interrupt](uint64_t written) {
      if (due_[index] == kNever && (written & interrupt.triggerBits) == interrupt.triggerBits)
        schedule(index, machine_.state.cycles + interrupt.first);
    };
    if (interrupt.trigger) {
      const uint64_t bytes = sizeof(uint32_t) - raw(*interrupt.trigger) % sizeof(uint32_t);
      machine::listenToWrites(machine_, {*interrupt.trigger, bytes}, "cells", start);
    } else {
      start(0);
    }
  }
}

void PeriodicInterrupts::schedule(size_t index, Cycles time) {
  due_[index] = time;
  wire_.raiseFrom(std::ranges::min(due_));
}

std::optional<unsigned> PeriodicInterrupts::take() {
  const auto index = static_cast<unsigned>(std::ranges::min_element(due_) - due_.begin());
  const uint64_t period = interrupts_[index].period;
  schedule(index, due_[index] + ((machine_.state.cycles - due_[index]) / period + 1) * period);
  const std::optional<unsigned> source = interrupts_[index].source;
  if (!source) return model::kFirstPeriodic + index;
  if (machine_.controller->isEnabled(*source)) machine_.controller->raise(*source);
  return std::nullopt;
}

}  // namespace stickler::run
