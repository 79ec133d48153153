#include "check/record/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "ir/trap_name.h"
#include "support/bits.h"

namespace stickler::check {
namespace {

using Kind = Effect::Kind;
using Synchronisation = ir::Synchronisation;

/// A value this close above the stack pointer may point at a local of one of the nearest frames.
constexpr uint64_t kNearFrames = 1U << 16;
constexpr uint64_t kSoonAfterInterrupt = 256;

/// It reads a sticky flag or sets a rounding mode.
bool watchesArithmetic(const ir::Op& op) {
  using enum ir::FloatControl;
  if (op.opcode == ir::Opcode::ReadFloatControl) return op.control == Flags || op.control == Saturation;
  return op.opcode == ir::Opcode::WriteFloatControl && (op.control == Rounding || op.control == FixedRounding);
}

}  // namespace

Recorder::Recorder(run::Simulator& simulator, const Build& build, Watchlist& watchlist, Role role, Sink sink)
    : simulator_(simulator),
      machine_(simulator.machine()),
      build_(build),
      watchlist_(watchlist),
      role_(role),
      sink_(std::move(sink)),
      stack_(simulator, build),
      addresses_(machine_.memory, build, watchlist),
      memory_(simulator, build, watchlist, role, stack_, addresses_, [this](Effect& effect) { emit(effect); }) {
  machine_.setObserver(this);
}

Recorder::~Recorder() { machine_.setObserver(nullptr); }

// A library's fences are the same in both builds, but a compiler may drop the call that leads to one.
bool Recorder::isFence(const ir::Packet& packet) const {
  return packet.synchronisation.kind >= Synchronisation::Kind::Fence &&
         (build_.isUsers(packet.pc) || (role_ == Role::Candidate && !build_.describesTypes()));
}

uint8_t Recorder::interestIn(const ir::Packet& packet) {
  for (const ir::Op& op : packet.ops) {
    floatUse_.fuses |= isFused(op);
    floatUse_.controls |= watchesArithmetic(op) && !build_.runtime.contains(packet.pc);
  }
  return memory_.interestIn(packet) | (isFence(packet) ? machine::kBeforePacket : 0);
}

const uint32_t* Recorder::gateOf(const ir::Packet& packet) {
  return isFence(packet) ? nullptr : memory_.gateOf(packet);
}

void Recorder::beforePacket(const ir::Packet& packet) {
  if (isFence(packet)) fences_.append(Fences::of(orderingsOf(packet.synchronisation), packet.pc));
  memory_.beforePacket(packet);
}

void Recorder::onAccess(machine::Access& access) {
  access.device != nullptr ? recordDevice(access) : memory_.onAccess(access);
}

void Recorder::recordDevice(machine::Access& access) {
  const uint64_t offset = access.address - machine_.deviceAt(access.address)->range.base;
  Effect effect = stack_.stamp();
  effect.kind = access.isStore ? Kind::Write : Kind::Read;
  effect.size = access.size;
  effect.value = access.value;
  effect.address = access.address;
  effect.offset = raw(access.address);
  effect.label = memory_.labelOf(access.isStore);
  effect.subject = subjectOf(access.device, Subject::Kind::Device, access.device->name());
  if (namedRegisters_.insert(access.address).second) {
    if (std::string name = machine_.registerName(access.address); !name.empty())
      watchlist_.subjects.registerNames.emplace(effect.offset, std::move(name));
  }
  if (const std::optional<GuestAddress> canonical = access.device->canonicalAddress(offset)) {
    // Each build has its own layout behind an alias of RAM.
    if (const auto place = build_.variables.staticAt(*canonical)) {
      effect.subject =
          watchlist_.subjects.intern({Subject::Kind::Global, place->variable->name, access.device->name()});
      effect.offset = place->offset;
    } else if (stack_.holds(*canonical)) {
      effect.subject = watchlist_.subjects.intern({Subject::Kind::Memory, "unnamed memory"});
    }
  }
  (access.isStore ? effect.setsTime : effect.isCounter) = access.device->dependsOnTime(offset);
  effect.timedBits = effect.isCounter ? UINT64_MAX : 0;
  emit(effect);
  access.value = zeroExtend(effect.value, 8U * access.size);
}

void Recorder::onRegister(machine::RegisterAccess& access) {
  Effect effect = stack_.stamp();
  effect.kind = access.isWrite ? Kind::Write : Kind::Read;
  effect.subject = subjectOf(access.name.data(), Subject::Kind::Register, access.name);
  effect.value = access.value;
  effect.isCounter = access.isCounter && !access.isWrite;
  effect.readsPending = effect.isCounter && access.hardwareBits != 0;
  effect.timedBits = effect.isCounter ? UINT64_MAX : access.hardwareBits;
  emit(effect);
  access.value = effect.value;
}

void Recorder::onMarker(machine::Marker& marker) {
  Effect effect = stack_.stamp();
  effect.kind = Kind::Marker;
  effect.subject = subjectOf(marker.name.data(), Subject::Kind::Instruction, marker.name);
  effect.offset = marker.encoding;
  effect.operands = marker.operands;
  effect.value = marker.result;
  effect.isCounter = marker.resultIsCounter;
  effect.timedBits = effect.isCounter ? UINT64_MAX : 0;
  const auto isThis = [&](const model::CustomInstruction& declared) { return declared.name == marker.name; };
  if (std::ranges::none_of(machine_.model.instructions, isThis)) describeSecondOperand(effect);
  emit(effect);
  marker.result = effect.value;
}

// Unoptimised code sets each register operand of an asm statement after the last jump or call.
void Recorder::describeSecondOperand(Effect& marker) {
  const auto [known, isNew] = secondOperands_.try_emplace(marker.pc);
  const image::Symbol* function = isNew ? build_.program->symbolAt(marker.pc) : nullptr;
  if (function != nullptr) {
    const ir::Packet own = simulator_.hart().lift(marker.pc);
    const auto request = std::ranges::find(own.ops, ir::Opcode::System, &ir::Op::opcode);
    if (request == own.ops.end() || request->b == ir::Value::None) return;
    const ir::Op& second = own.ops[raw(request->b)];
    if (second.opcode != ir::Opcode::Read) return;
    const auto sets = [&](const ir::Op& op) { return op.opcode == ir::Opcode::Write && op.reg == second.reg; };
    bool isSet = false;
    for (GuestAddress pc = function->range.base; pc < marker.pc;) {
      const ir::Packet packet = simulator_.hart().lift(pc);
      if (packet.size == 0) return;
      isSet = packet.exits.empty() && (isSet || std::ranges::any_of(packet.ops, sets));
      pc = packet.next();
    }
    known->second = {static_cast<uint8_t>(second.reg), !isSet};
  }
  std::tie(marker.secondRegister, marker.isSecondIdle) = known->second;
}

void Recorder::onTrap(const ir::Trap& trap) {
  const bool isInterrupt = trap.cause == ir::TrapCause::Interrupt;
  const std::string name =
      isInterrupt ? simulator_.interruptName(trap.value) : std::string(ir::kTrapNames[raw(trap.cause)]);
  // These end the run, and are no act of the program's.
  using enum ir::TrapCause;
  if (trap.cause == Unimplemented || trap.cause == EndlessWait || trap.cause == Semihosting) return;
  Effect effect = stack_.stamp();
  effect.kind = isInterrupt ? Kind::Interrupt : Kind::Trap;
  effect.subject = watchlist_.subjects.intern({Subject::Kind::Event, name});
  effect.offset = isInterrupt ? trap.value : raw(trap.cause);
  effect.address = GuestAddress{trap.value};
  if (build_.program->environment == image::Environment::BareMetal) trapReturns_ = machine_.trapReturns;
  if (isInterrupt) sinceInterrupt_ = 0;
  sink_(effect);
}

bool Recorder::onWait() {
  Effect effect = stack_.stamp();
  effect.kind = Kind::Wait;
  effect.subject = watchlist_.subjects.intern({Subject::Kind::Event, "wait"});
  emit(effect);
  return role_ == Role::Reference;
}

Output& Recorder::outputOf(const machine::HostTransfer& transfer) {
  const auto [entry, isNew] = outputs_.try_emplace(outputName(transfer.stream, transfer.file));
  if (isNew) entry->second.stream = transfer.stream;
  return entry->second;
}

void Recorder::onHostTransfer(machine::HostTransfer& transfer) {
  addresses_.seeStackPointer(stack_.stackPointer());
  if (transfer.kind == machine::HostTransfer::Kind::Output) {
    Output& output = outputOf(transfer);
    output.write(transfer.file.empty() ? output.size() : transfer.offset, transfer.bytes);
  }
  if (transfer.kind != machine::HostTransfer::Kind::Clock) return;
  for (size_t offset = 0; offset < transfer.bytes.size(); offset += sizeof(uint64_t)) {
    const size_t size = std::min(sizeof(uint64_t), transfer.bytes.size() - offset);
    Effect effect = stack_.stamp();
    effect.subject = watchlist_.subjects.intern({Subject::Kind::Clock, "clock"});
    effect.offset = offset;
    effect.isCounter = true;
    effect.timedBits = UINT64_MAX;
    std::memcpy(&effect.value, &transfer.bytes[offset], size);
    sink_(effect);
    std::memcpy(&transfer.bytes[offset], &effect.value, size);
  }
}

void Recorder::nameTarget(Effect& write) const {
  const GuestAddress target{write.value};
  if (const auto local = target - stack_.stackPointer() < kNearFrames ? stack_.localAt(target) : std::nullopt) {
    write.targetLocal = std::hash<std::string>()(local->variable->function + ' ' + local->variable->name) | 1;
    write.targetOffset = target - local->range.base;
  }
}

void Recorder::emit(Effect& effect) {
  if (build_.runtime.contains(effect.pc)) return;
  addresses_.seeStackPointer(stack_.stackPointer());
  if (effect.kind == Kind::Write) nameTarget(effect);
  effect.fences = std::exchange(fences_, {});
  effect.inHandler = machine_.trapReturns == trapReturns_;
  effect.followsInterrupt = ++sinceInterrupt_ < kSoonAfterInterrupt;
  sink_(effect);
}

SubjectId Recorder::subjectOf(const void* key, Subject::Kind kind, std::string_view name) {
  const auto [known, isNew] = subjectsByKey_.try_emplace(key);
  if (isNew) known->second = watchlist_.subjects.intern({kind, std::string(name)});
  return known->second;
}

}  // namespace stickler::check
