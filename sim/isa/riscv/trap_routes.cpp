#include "isa/riscv/trap_routes.h"

#include <algorithm>

#include "isa/trap_code.h"

namespace stickler::isa::riscv {
namespace {

using machine::InterruptLines;
using machine::Memory;

/// A handler that switches tasks or calls longjmp never returns, so the stack of active handlers needs a limit.
constexpr size_t kMostFrames = 256;

TrapRoute throughVector(const machine::Machine& machine, std::optional<uint64_t> mtvec, uint64_t code, bool isInterrupt,
                        std::optional<unsigned> source) {
  TrapRoute route;
  route.code = code;
  route.source = source;
  if (!mtvec) return route;
  if (machine.controller && (source || !isInterrupt))
    static_cast<machine::InterruptController::Entry&>(route) = machine.controller->entryOf(source, *mtvec);
  const bool isVectored = isInterrupt && (*mtvec & 1) != 0;
  if (!route.handler) route.handler = GuestAddress{alignDown(*mtvec, 4) + (isVectored ? 4 * code : 0)};
  return route;
}

}  // namespace

TrapRoute routeException(const machine::Machine& machine, std::optional<uint64_t> mtvec, uint64_t code) {
  return throughVector(machine, mtvec, code, false, std::nullopt);
}

TrapRoute routeInterrupt(const machine::Machine& machine, std::optional<uint64_t> mtvec, unsigned number) {
  if (number < model::kFirstSource) return throughVector(machine, mtvec, number, true, std::nullopt);
  if (number < model::kFirstPeriodic) {
    const unsigned source = number - model::kFirstSource, line = machine.controller->line();
    return throughVector(machine, mtvec, line == InterruptLines::kVectored ? source : line, true, source);
  }
  const machine::PeriodicHandler& periodic = machine.periodicHandlers.at(number - model::kFirstPeriodic);
  TrapRoute route = throughVector(machine, mtvec, periodic.cause, true, std::nullopt);
  if (periodic.address) route.handler = periodic.address;
  route.isCalled = periodic.isCalled;
  route.savesRegisters = periodic.savesRegisters || (machine.controller && machine.controller->savesRegisters());
  return route;
}

/// Two instructions in a page of their own, so that every observer sees a handler that calls the function.
GuestAddress TrapFrames::trampoline() {
  if (trampoline_) return *trampoline_;
  constexpr std::array<uint8_t, 4> kCallThroughRa{0xe7, 0x80, 0x00, 0x00};
  GuestAddress page{0xfff0'0000};
  while (raw(page) != 0 && machine_.memory.flagsAt(page) != 0) page = page - Memory::kPageSize;
  machine_.memory.map({page, Memory::kPageSize}, machine::kExecutable);
  machine_.memory.poke(page, kCallThroughRa);
  machine_.memory.poke(page + kCallThroughRa.size(), kTrapReturnCode);
  return *(trampoline_ = page);
}

GuestAddress TrapFrames::enter(const TrapRoute& route, const TrapRegisters& outer) {
  machine::CpuState& state = machine_.state;
  if (frames_.size() == kMostFrames) frames_.pop_front();
  Frame& frame = frames_.emplace_back(Frame{route, outer, {}, {}, state.floatControls});
  // An ordinary function may also use the floating-point and vector registers.
  const size_t saved = route.isCalled ? state.registers.size() : route.savesRegisters ? kRegisters : 0;
  frame.registers.assign(state.registers.begin(), state.registers.begin() + static_cast<ptrdiff_t>(saved));
  if (machine_.controller) machine_.controller->enterTrap(route.source);
  if (!route.isCalled) return *route.handler;
  frame.vectors.assign(state.vectors.begin(), state.vectors.end());
  state[integerSlot(kRa)] = raw(*route.handler);
  return trampoline();
}

std::optional<TrapFrames::TrapRegisters> TrapFrames::leave() {
  Frame frame;
  if (!frames_.empty()) {
    frame = std::move(frames_.back());
    frames_.pop_back();
  }
  machine::InterruptController* controller = machine_.controller.get();
  // A handler that switches tasks turns the saving off before it returns.
  const bool restores = !frame.route.source || controller->savesRegisters();
  for (size_t slot = 0; restores && slot < frame.registers.size(); ++slot) {
    if (slot >= kRegisters || bitField(kCallerSaved, slot, 1) != 0)
      machine_.state.registers[slot] = frame.registers[slot];
  }
  std::ranges::copy(frame.vectors, machine_.state.vectors.begin());
  if (frame.route.isCalled) machine_.state.floatControls = frame.floatControls;
  if (controller != nullptr) controller->returnFromTrap(frame.route.source);
  return frame.route.nests && !frames_.empty() ? std::optional(frame.outer) : std::nullopt;
}

}  // namespace stickler::isa::riscv
