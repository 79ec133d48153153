#include "check/strict/strict_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/strict/handler_rules.h"
#include "check/strict/stack_rules.h"

namespace stickler::check {

using machine::kAfterPacket;
using machine::kBeforePacket;

struct StrictRules::Parts {
  Parts(run::Simulator& simulator, const Build& build, Mode wanted) : mode(wanted), context(simulator, build) {}

  /// Why a packet is heard.
  struct Hook {
    const Routine* routine = nullptr;
    const uint32_t* gate = nullptr;
    bool enters = false, leaves = false, allocates = false, replacesStack = false, endsTrap = false;
  };

  const Hook* hookAt(GuestAddress pc) const {
    const auto found = hooks.find(pc);
    return found != hooks.end() ? &found->second : nullptr;
  }
  void noteHook(bool wasNeeded);

  const Mode mode;
  StrictContext context;
  CallSampler calls{context};
  HeapBlocks heap{context};
  StackRules stacks{context, heap, calls};
  HandlerRules handlers{context};
  std::unordered_map<GuestAddress, Hook> hooks;
  size_t findingsSeen = 0;
  uint64_t needlessHooks = 0, mostNeedlessHooks = 50'000;
};

void StrictRules::Parts::noteHook(bool wasNeeded) {
  // A block has one gate, so a hook whose sample is over may still make generated code leave. Translating everything
  // again gets rid of it, but costs more and more as the run goes on.
  if (!wasNeeded && ++needlessHooks == mostNeedlessHooks) {
    mostNeedlessHooks *= 4;
    context.machine.invalidateCode();
  }
  for (; findingsSeen < context.findings.size(); ++findingsSeen) {
    if (mode == Mode::StopAtError && context.findings[findingsSeen].finding.severity == Severity::Error)
      context.machine.requestStop();
  }
}

StrictRules::StrictRules(run::Simulator& simulator, const Build& build, Mode mode)
    : parts_(std::make_unique<Parts>(simulator, build, mode)) {}

StrictRules::~StrictRules() = default;

const std::vector<TimedFinding>& StrictRules::findings() const { return parts_->context.findings; }

std::vector<StackUse> StrictRules::stacks() const { return parts_->stacks.uses(); }

HeapPlace StrictRules::heapPlaceOf(GuestAddress address) const { return parts_->heap.placeOf(address); }

std::vector<std::string> StrictRules::unchecked() const {
  if (parts_->context.build.variables.functions.empty())
    return {"the calling convention at calls and returns: it takes debug info (build with -g)"};
  const size_t count = parts_->calls.cutShort();
  if (count == 0) return {};
  return {fmt::format("the calling convention after each function's first {} calls", CallSampler::kCalls)};
}

bool StrictRules::isReserved(const std::string& name) {
  const std::span<const machine::RegisterInfo> registers = parts_->context.hart.registers();
  const auto info = std::ranges::find(registers, name, &machine::RegisterInfo::name);
  return info != registers.end() && parts_->context.routines.isReserved(*info);
}

uint8_t StrictRules::interestIn(const ir::Packet& packet) {
  StrictContext& context = parts_->context;
  for (const ir::Exit& exit : packet.exits) {
    if (exit.kind == ir::ExitKind::Call)
      context.calls[packet.next()] = {packet.pc, exit.indirect() ? std::nullopt : std::optional(exit.target)};
  }
  const Routine* routine = context.routines.at(packet.pc);
  const uint8_t forStack = parts_->stacks.interestIn(packet, routine);
  const bool followsCalls =
      routine != nullptr && (parts_->mode != Mode::MeasureStacks || routine->isMillicode || mayHoldStack(*routine));
  const auto [forCalls, gate] =
      followsCalls ? parts_->calls.interestIn(packet, *routine) : std::pair<uint8_t, const uint32_t*>{};
  Parts::Hook hook{.routine = routine,
                   .enters = (forCalls & kBeforePacket) != 0,
                   .leaves = (forCalls & kAfterPacket) != 0,
                   .allocates = parts_->heap.hears(packet, routine),
                   .replacesStack = (forStack & kAfterPacket) != 0,
                   .endsTrap = returnsFromTrap(packet)};
  if (!hook.allocates && !hook.replacesStack && !hook.endsTrap) hook.gate = gate;
  const uint8_t interest =
      forStack | forCalls | (hook.allocates ? kBeforePacket : 0) | (hook.endsTrap ? kAfterPacket : 0);
  if ((interest & ~machine::kStackWindow) != 0) {
    parts_->hooks[packet.pc] = hook;
  } else {
    parts_->hooks.erase(packet.pc);
  }
  return interest;
}

const uint32_t* StrictRules::gateOf(const ir::Packet& packet) {
  const Parts::Hook* hook = parts_->hookAt(packet.pc);
  return hook != nullptr ? hook->gate : nullptr;
}

void StrictRules::beforePacket(const ir::Packet& packet) {
  const Parts::Hook* hook = parts_->hookAt(packet.pc);
  if (hook == nullptr || (!hook->enters && !hook->allocates)) return;
  const bool entered = hook->enters && parts_->calls.enter(*hook->routine);
  const bool allocated = hook->allocates && parts_->heap.before(packet, hook->routine);
  parts_->noteHook(entered || allocated);
}

void StrictRules::afterPacket(const ir::Packet& packet) {
  const Parts::Hook* hook = parts_->hookAt(packet.pc);
  if (hook == nullptr || (!hook->leaves && !hook->replacesStack && !hook->endsTrap)) return;
  if (hook->replacesStack) parts_->stacks.onReplaced();
  if (hook->endsTrap) parts_->handlers.onTrapReturn(packet.pc);
  const bool left = hook->leaves && !hook->endsTrap && parts_->calls.leave(packet, *hook->routine);
  if (const std::optional<Activation> returned = parts_->calls.takeReturned()) parts_->handlers.onReturn(*returned);
  parts_->noteHook(left || hook->replacesStack || hook->endsTrap);
}

void StrictRules::onStackPointer(GuestAddress next) {
  parts_->stacks.onStackPointer(next);
  parts_->noteHook(true);
}

void StrictRules::onRegister(machine::RegisterAccess& access) {
  parts_->handlers.onRegister(access);
  parts_->noteHook(true);
}

void StrictRules::onTrap(const ir::Trap& trap) {
  ++parts_->context.traps;
  parts_->calls.onTrap();
  parts_->stacks.onTrap(trap);
  parts_->handlers.onTrap(trap);
  parts_->noteHook(true);
}

}  // namespace stickler::check
