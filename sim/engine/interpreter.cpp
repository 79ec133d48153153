#include "engine/interpreter.h"

#include "engine/stack_window.h"
#include "ir/integer.h"

namespace stickler::engine {

using ir::Opcode;
using ir::TrapCause;
using Phase = Position::Phase;

constexpr const char* kInvalidRounding = "the dynamic rounding mode is invalid";

std::optional<ir::Trap> Interpreter::runBlock(uint64_t retiredLimit) {
  Position& position = context_.position;
  machine::Machine& machine = context_.machine;
  Block& block = *position.block;
  for (;;) {
    const ir::Packet& packet = block.packets[position.packet];
    const timing::PacketCost& cost = block.costs[position.packet];
    interest_ = block.interests[position.packet];
    if (position.phase == Phase::Fresh && (interest_ & machine::kBeforePacket) != 0) {
      position.phase = Phase::Announced;
      machine.observer().beforePacket(packet);
      if (machine.requests != 0) return std::nullopt;
    }
    if (position.phase != Phase::Issued) {
      context_.memory.fetch(packet);
      context_.issueTime = state_.cycles += cost.stallCycles;
    }
    context_.core.enter(cost);
    if (!runOps(packet, position.op, cost)) {
      trap_.pc = packet.pc;
      trap_.packetSize = packet.size;
      return std::move(trap_);
    }

    state_.cycles += cost.issueCycles;
    ++state_.retired;
    context_.count(cost.events);
    const bool endsBlock = &packet == &block.last();
    const Position retiredAt = position;
    if (endsBlock) {
      leaveBlock(block);
    } else {
      state_.pc = packet.next();
      position = {.block = &block, .packet = position.packet + 1};
    }
    position.checkpoint |= systemChanged_;
    if ((interest_ & machine::kAfterPacket) != 0) {
      // The hook may ask for the current packet.
      const Position next = std::exchange(position, retiredAt);
      machine.observer().afterPacket(packet);
      position = next;
    }
    if (endsBlock || systemChanged_ || machine.requests != 0 || state_.retired == retiredLimit) return std::nullopt;
  }
}

void Interpreter::leaveBlock(Block& block) {
  const ir::Packet& packet = block.last();
  timing::ExitIndex index = 0;
  GuestAddress target = packet.next();
  for (; index < packet.exits.size(); ++index) {
    const ir::Exit& exit = packet.exits[index];
    if (exit.conditional() && operand(exit.condition) == 0) continue;
    target = exit.indirect() ? GuestAddress{operand(exit.computedTarget)} : exit.target;
    break;
  }

  Edge& edge = context_.blocks.edge(block, index);
  if (!packet.exits.empty()) context_.core.chargeTransfer(packet, index, target, edge.cost);
  state_.cycles += edge.cost.cycles;
  context_.count(edge.cost.events);
  ++edge.count;
  edge.targetChanges += std::exchange(edge.lastTarget, target) != target ? 1 : 0;
  state_.pc = target;
  context_.position = {.block = edge.target, .checkpoint = edge.checkpoint};
}

[[gnu::always_inline]] inline bool Interpreter::runOps(const ir::Packet& packet, uint32_t first,
                                                       const timing::PacketCost& cost) {
  const size_t timedOp = raw(cost.operandDependentOp);
  const ir::Op* const ops = packet.ops.data();
  const size_t count = packet.ops.size();
  for (size_t index = first; index < count; ++index) {
    const ir::Op& op = ops[index];
    uint64_t& result = values_[index];
    // Half of all ops are one of these, and the host would often mispredict which.
    if (op.opcode <= Opcode::Read) {
      const std::array sources{&op.immediate, &std::as_const(state_.registers)[raw(op.reg)]};
      result = *sources[raw(op.opcode)];
      continue;
    }
    if (index == timedOp) context_.core.chargeOperands(cost, op, operand(op.a), operand(op.b));
    switch (op.opcode) {
      case Opcode::Write: state_[op.reg] = values_[raw(op.a)]; break;
      case Opcode::Select: result = values_[raw(values_[raw(op.a)] != 0 ? op.b : op.c)]; break;
      case Opcode::Call: result = op.function(operand(op.a), operand(op.b), operand(op.c)); break;
      case Opcode::Load:
      case Opcode::Store:
        if (!access(op, result)) return false;
        break;
      case Opcode::Vector:
      case Opcode::VectorLoad:
      case Opcode::VectorStore:
        if (!vector(op, result)) return false;
        break;
      case Opcode::Float:
        if (!floating(op, result)) return false;
        break;
      case Opcode::ReadFloatControl:
      case Opcode::WriteFloatControl: result = floatControl(op); break;
      case Opcode::RequireUnit:
        if ((state_.enabledUnits & machine::unitBit(op.unit)) == 0) return raise(TrapCause::UnitDisabled, raw(op.unit));
        if (op.dirties) state_.dirtyUnits |= machine::unitBit(op.unit);
        break;
      case Opcode::TrapIf:
        if (operand(op.a) == 0) break;
        if (op.cause != kOutsideStackWindow) return raise(op.cause, operand(op.b), packet.detailOf(op.cause));
        context_.machine.observer().onStackPointer(GuestAddress{zeroExtend(operand(op.b), ir::bitsOf(op.width))});
        break;
      case Opcode::System:
        if (!system(op, result)) return false;
        break;
      default: result = ir::evaluateInteger(op, values_[raw(op.a)], operand(op.b));
    }
  }
  return true;
}

bool Interpreter::raise(TrapCause cause, uint64_t trapValue, const std::string& detail) {
  trap_ = {.cause = cause, .value = trapValue, .detail = detail};
  return false;
}

bool Interpreter::access(const ir::Op& op, uint64_t& result) {
  result = 0;
  if (op.c != ir::Value::None && operand(op.c) == 0) return true;

  const ir::MemoryForm form = op.memory;
  const bool isStore = op.opcode == Opcode::Store;
  const bool faultsAsStore = isStore || form.atomic;
  const uint64_t address = zeroExtend(operand(op.a) + op.immediate, ir::bitsOf(op.width));
  if (form.aligned && (address & (form.size - 1U)) != 0) {
    return raise(faultsAsStore ? TrapCause::StoreMisaligned : TrapCause::LoadMisaligned, address);
  }
  machine::Access access{GuestAddress{address}, form.size, isStore, form.atomic,
                         zeroExtend(operand(op.b), form.size * 8U)};
  if (context_.sampler.isSampling()) sample(access);
  if (!context_.memory.perform(access)) {
    return raise(faultsAsStore ? TrapCause::StoreFault : TrapCause::LoadFault, address);
  }

  machine::Machine& machine = context_.machine;
  systemChanged_ |= access.device != nullptr;
  const bool mayBeWatched = (machine.memory.flagsAt(access.address) & machine::kSpecial) != 0;
  if (access.device != nullptr || (interest_ & machine::kAllAccesses) != 0 ||
      (mayBeWatched && machine.isWatched({access.address, access.size}))) {
    machine.observer().onAccess(access);
  } else if (mayBeWatched && !context_.memory.isInPlainLine(access.address)) {
    context_.position.block->besideWatches |= uint64_t{1} << context_.position.packet;
  }
  result = ir::filled(access.value, form);
  return true;
}

void Interpreter::sample(const machine::Access& access) {
  Block& block = *context_.position.block;
  if (context_.machine.memory.flagsAt(access.address) == 0) return;
  const bool misses = !context_.memory.isSettled(access.address, access.isStore);
  const uint64_t line = raw(access.address) >> context_.memory.dataLineBits();
  if (!context_.sampler.noteAccess(block, context_.position.packet, line, misses)) return;
  context_.memory.dropMirror();
  context_.blocks.dropCode(block);
}

bool Interpreter::vector(const ir::Op& op, uint64_t& result) {
  const VectorUnit::Outcome outcome =
      context_.vectors.run(op, {operand(op.a), operand(op.b), operand(op.c)}, interest_);
  systemChanged_ |= outcome.reachedDevice;
  result = outcome.value;
  if (outcome.trap == TrapCause::IllegalInstruction) return raise(*outcome.trap, 0, kInvalidRounding);
  return !outcome.trap || raise(*outcome.trap, outcome.trapValue);
}

bool Interpreter::floating(const ir::Op& op, uint64_t& result) {
  const ir::Rounding rounding = context_.roundingOf(op);
  if (rounding > ir::Rounding::NearestAway) return raise(TrapCause::IllegalInstruction, 0, kInvalidRounding);
  const ir::FloatOperands operands{operand(op.a), operand(op.b), operand(op.c)};
  machine::FloatOperation operation{op, operands, rounding, context_.evaluate(op, operands)};
  if ((interest_ & machine::kFloats) != 0) context_.machine.observer().onFloat(operation);

  state_[ir::FloatControl::Flags] |= operation.result.flags;
  result = operation.result.value;
  const uint8_t trapping = operation.result.flags & state_[ir::FloatControl::TrapEnables];
  return trapping == 0 || raise(TrapCause::FloatException, trapping);
}

uint64_t Interpreter::floatControl(const ir::Op& op) {
  if (op.c != ir::Value::None && operand(op.c) == 0) return 0;
  const bool isWrite = op.opcode == Opcode::WriteFloatControl;
  machine::FloatControlAccess access{op.control, isWrite, isWrite ? operand(op.a) : state_[op.control]};
  if ((interest_ & machine::kFloats) != 0) context_.machine.observer().onFloatControl(access);
  if (isWrite) state_[op.control] = static_cast<uint8_t>(access.value);
  return access.value;
}

bool Interpreter::system(const ir::Op& op, uint64_t& result) {
  systemChanged_ = true;
  machine::SystemResult outcome = context_.hart.system(op.immediate, operand(op.a), operand(op.b));
  result = outcome.value;
  if (outcome.trap) trap_ = std::move(*outcome.trap);
  return !outcome.trap;
}

}  // namespace stickler::engine
