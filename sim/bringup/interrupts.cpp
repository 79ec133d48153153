#include "bringup/interrupts.h"

#include <fmt/core.h>

#include <algorithm>

#include "isa/trap_code.h"
#include "machine/controllers.h"

namespace stickler::bringup {
namespace {

using machine::InterruptLines;

/// Often enough that a short comparison meets the handler. Each interrupt gets another period, so that they do not
/// coincide.
constexpr uint64_t kPeriod = 10'000, kPeriodStep = 1'000, kLongestPeriod = 10'000'000;

/// It changes caller-saved registers and stores none of them on the stack, as with WCH's fast interrupts.
bool reliesOnHardwareSaving(const image::Symbol& handler, machine::Hart& hart) {
  const auto isCallerSaved = [](ir::Register reg) {
    return raw(reg) < 32 && bitField(isa::kCallerSaved, raw(reg), 1) != 0;
  };
  for (GuestAddress pc = handler.range.base; handler.range.contains(pc);) {
    const ir::Packet packet = hart.lift(pc);
    for (const ir::Op& op : packet.ops) {
      if (op.opcode == ir::Opcode::Write && isCallerSaved(op.reg)) return true;
      if (op.opcode != ir::Opcode::Store) continue;
      const ir::Op& stored = packet.definition(op.b);
      if (stored.opcode == ir::Opcode::Read && isCallerSaved(stored.reg)) return false;
    }
    pc = pc + std::max<uint64_t>(packet.size, 2);
  }
  return false;
}

Guess guessHandler(const run::Handler& handler, const Firmware& firmware, run::Simulator& simulator,
                   const std::vector<BitWrite>& writes) {
  const image::Symbol& symbol = *simulator.program().symbolAt(handler.address);
  // Link-time optimisation adds a suffix, which another build does not have.
  Guess guess{.kind = Guess::Kind::Interrupt, .interrupt = {.handler = handler.name.substr(0, handler.name.find('.'))}};
  guess.reason = fmt::format("Nothing here says what raises {}, so it comes at a steady rate", guess.interrupt.handler);
  guess.interrupt.savesRegisters =
      run::returnsFromTrap(symbol, simulator.program()) && reliesOnHardwareSaving(symbol, simulator.hart());
  const auto enables = std::ranges::find(writes.rbegin(), writes.rend(),
                                         handler.index ? uint64_t{1} << *handler.index % 32 : 0, &BitWrite::bit);
  if (enables != writes.rend()) {
    guess.interrupt.trigger = enables->address;
    guess.interrupt.triggerBits = enables->bit;
    guess.reason += fmt::format(",\nfrom when {} seems to enable entry {} of the vector table",
                                firmware.describe(enables->pc), *handler.index);
  }
  guess.reason += '.';
  return guess;
}

/// An RTOS that yields by the software interrupt goes wrong unless that comes at once. So try it after each of the
/// last few writes of 1.
Guesses raiseAtEachWrite(Guess guess, const std::vector<BitWrite>& writes) {
  constexpr size_t kMostTriggers = 4;
  Guesses guesses;
  guess.interrupt.first = guess.interrupt.triggerBits = 1;
  for (auto write = writes.rbegin(); write != writes.rend() && guesses.size() < kMostTriggers; ++write) {
    if (write->bit != 1 || raw(write->address) % sizeof(uint32_t) != 0) continue;
    guess.interrupt.trigger = write->address;
    guesses.push_back(guess);
  }
  return guesses;
}

bool hasRaiser(const model::Board& board, unsigned source) {
  return std::ranges::count(board.devices, model::kFirstSource + source, &model::DeviceModel::interrupt) != 0 ||
         std::ranges::count(board.interrupts, source, &model::PeriodicInterrupt::source) != 0;
}

}  // namespace

Guesses guessInterrupts(const Firmware& firmware, run::Simulator& simulator, const BoardTrial& trial,
                        const std::vector<BitWrite>& writes) {
  machine::Hart& hart = simulator.hart();
  const machine::Machine& machine = simulator.machine();
  const uint64_t enabled = hart.peekSystemRegister(isa::kInterruptEnableCsr).value_or(0);
  const machine::InterruptController* controller = machine.controller.get();
  Guesses guesses;
  bool usesController = false;
  for (unsigned source = 0; controller != nullptr && source < controller->sources(); ++source) {
    if (!controller->isEnabled(source)) continue;
    usesController |= controller->line() == InterruptLines::kExternal;
    if (!hasRaiser(machine.model.board, source) && !controller->isDriven(source) &&
        !trial.interruptsTaken.contains(model::kFirstSource + source)) {
      guesses.push_back({.kind = Guess::Kind::Interrupt,
                         .reason = fmt::format(
                             "The program enables source {} of the controller, and no device here raises it.", source),
                         .interrupt = {.source = source}});
    }
  }
  const bool writesOne = std::ranges::count(writes, 1U, &BitWrite::bit) != 0;
  const bool raisesItself = trial.interruptsTaken.contains(InterruptLines::kSoftware);
  std::set<GuestAddress> reachedByLines;
  for (unsigned line = 0; line < InterruptLines::kLines; ++line) {
    if (bitField(enabled, line, 1) == 0 || !hart.hasHandler()) continue;
    reachedByLines.insert(*hart.handlerOf(line));
    if ((line == InterruptLines::kSoftware && (!writesOne || raisesItself)) ||
        machine.interrupts.raisedFrom(line) != kNever || (line == InterruptLines::kExternal && usesController)) {
      continue;
    }
    guesses.push_back(
        {.kind = Guess::Kind::Interrupt,
         .reason = fmt::format("The program enables interrupt {} in mie, and no device here raises it.", line),
         .interrupt = {.cause = line}});
  }
  // A controller with CSRs is the chip's own, so it knows which handlers may run. With `mtvt`, one that is not in the
  // table only dispatches.
  const bool knowsHandlers = controller != nullptr && !controller->csrs().empty();
  for (const run::Handler& handler : simulator.handlers()) {
    if (knowsHandlers || (trial.setsVectorTable && !handler.index)) continue;
    if (!trial.code.contains(handler.address) && !reachedByLines.contains(handler.address) &&
        !namesFailure(handler.name) && hart.hasHandler()) {
      guesses.push_back(guessHandler(handler, firmware, simulator, writes));
    }
  }
  for (Guess& guess : guesses) {
    model::PeriodicInterrupt& interrupt = guess.interrupt;
    interrupt.period = kPeriod + kPeriodStep * machine.model.board.interrupts.size();
    // Without a sign that the handler is wanted, wait until the program has set everything up, in a slower build too.
    const bool hasSign = interrupt.trigger || interrupt.handler.empty();
    interrupt.first = interrupt.period + (hasSign ? 0 : alignUp(4 * raw(trial.lastDiscovery), 1024));
  }
  const auto software = std::ranges::find_if(guesses, isSoftwareInterrupt, &Guess::interrupt);
  if (software != guesses.end()) {
    const Guesses prompt = raiseAtEachWrite(*software, writes);
    guesses.insert(guesses.begin(), prompt.begin(), prompt.end());
  }
  return guesses;
}

std::optional<Guess> guessSoftwareInterrupt(const Firmware& firmware, GuestAddress cleared,
                                            const std::vector<BitWrite>& writes) {
  const auto raises =
      std::ranges::find_if(writes, [&](const BitWrite& write) { return write.address == cleared && write.bit == 1; });
  if (raises == writes.end()) return std::nullopt;
  return Guess{Guess::Kind::SoftwareInterrupt,
               fmt::format("{} sets this register, and the software interrupt's handler clears it.",
                           firmware.describe(raises->pc)),
               {cleared, sizeof(uint32_t)}};
}

std::optional<Guess> slowDown(const Guesses& guesses, const model::PeriodicInterrupt& interrupt, uint64_t cycles,
                              const std::map<GuestAddress, unsigned>& accesses) {
  // A build without optimisation may well take four times as long.
  constexpr uint64_t kHeadroom = 8;
  if (kHeadroom * cycles <= interrupt.period || interrupt.period >= kLongestPeriod) return std::nullopt;
  // A handler may catch up with the time: do { next += period; } while ((int)(COUNT - next) >= 0);
  constexpr unsigned kCatchUpReads = 16;
  for (const Guess& guess : guesses) {
    if (guess.kind == Guess::Kind::Counter && guess.step > 0 && guess.range.size >= sizeof(uint32_t) &&
        accesses.contains(guess.range.base) && accesses.at(guess.range.base) >= kCatchUpReads)
      return Guess{.kind = guess.kind,
                   .reason = guess.reason.substr(0, guess.reason.find('\n')),
                   .range = guess.range,
                   .hasUpperHalfBelow = guess.hasUpperHalfBelow};
  }
  for (Guess guess : guesses) {
    if (guess.kind != Guess::Kind::Interrupt || !guess.interrupt.hasSameTarget(interrupt)) continue;
    if (guess.interrupt.first == guess.interrupt.period) guess.interrupt.first *= 4;
    guess.interrupt.period *= 4;
    return guess;
  }
  return std::nullopt;
}

}  // namespace stickler::bringup
