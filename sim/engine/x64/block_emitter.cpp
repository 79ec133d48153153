#include "engine/x64/block_emitter.h"

#include <algorithm>
#include <bit>

#include "engine/stack_window.h"
#include "engine/x64/emit_float.h"
#include "engine/x64/emit_integer.h"
#include "engine/x64/emit_memory.h"
#include "engine/x64/emit_operand_stall.h"
#include "engine/x64/emit_vector.h"
#include "ir/integer.h"

namespace stickler::engine::x64 {
namespace {

using ir::Opcode;
using ir::Value;
using Kind = Location::Kind;
using namespace asmjit::x86::regs;

constexpr x86::CondCode kHostConditions[] = {x86::CondCode::kE,  x86::CondCode::kNE, x86::CondCode::kL,
                                             x86::CondCode::kGE, x86::CondCode::kB,  x86::CondCode::kAE};

/// Its emitter copes with a first operand in rax.
bool takesScratch(Opcode opcode) {
  return opcode == Opcode::SignExtend || (opcode >= Opcode::Add && opcode <= Opcode::Mul) ||
         (opcode >= Opcode::And && opcode <= Opcode::RotateRight);
}

}  // namespace

BlockEmitter::BlockEmitter(Assembly& assembly, const Region::Node& node, const Knowledge& start,
                           const RegisterAssignment& usual, Tier regionTier)
    : code(assembly),
      tier(regionTier),
      context(assembly.runtime.context),
      registers(assembly, start.registers, usual),
      facts(start.facts),
      pending(start.pending),
      node_(node),
      block_(*node.block),
      temporaries_(code.runtime.gprs.subspan(std::min(context.traits.hotRegisters.size(), code.runtime.gprs.size()))),
      deferred_(start.deferred),
      uncountedEdge_(start.uncountedEdge) {}

void BlockEmitter::testAssumptions() {
  uint8_t needed = 0;
  for (const ir::Packet* packet : node_.packets) {
    for (const ir::Op& op : packet->ops) {
      if (op.opcode == Opcode::Float) needed |= kAssumeHostFloat;
      if (ir::isVector(op.opcode)) needed |= assumptionsOf(*op.vector);
      if (op.opcode == Opcode::RequireUnit) needed |= assumeEnabled(op.unit) | (op.dirties ? assumeDirty(op.unit) : 0);
    }
  }
  const auto leave = [&] { return code.coldRequest(Service::Leave, code.addSite(siteAt({&block_}, knowledge()))); };
  if (block_.gate != nullptr) {
    code.mov(rcx, asmjit::imm(block_.gate));
    code.cmp(x86::dword_ptr(rcx), 0);
    code.jnz(leave());
  }
  if (block_.startMode != ir::kUnknownMode && facts.constantIn(ir::kModeRegister) != block_.startMode) {
    code.cmp(code.near(context.state[ir::kModeRegister]), block_.startMode);
    code.jne(leave());
    facts.setConstant(ir::kModeRegister, block_.startMode);
  }
  if ((needed & ~facts.assumed) == 0) return;
  facts.assumed |= needed;
  code.test(code.near(code.frame.failedAssumptions), needed);
  code.jnz(leave());
}

void BlockEmitter::emit() {
  testAssumptions();
  // A run is emitted twice, and the last packet's values must have one place each for the exits.
  const auto eligible =
      std::span(node_.packets).first(std::min<size_t>(block_.compilablePackets, block_.packets.size() - 1));
  const bool findsAccessRuns =
      tier == Tier::Optimised && context.memory.filtersData() && context.core.inlineTerms().accesses;
  for (uint32_t index = 0; index < block_.compilablePackets; index = packet_ + 1) {
    // A probe would not find the line of an access that lies beside a watch, or that often misses.
    const uint64_t loners = block_.besideWatches | block_.frequentMisses;
    const size_t most = std::min<size_t>(eligible.size() - index, std::countr_zero(loners >> index));
    const AccessRun run = findsAccessRuns
                              ? findAccessRun(eligible.subspan(index, most), facts, 1 << context.memory.dataLineBits(),
                                              context.traits, !code.runtime.mode.hasMirror)
                              : AccessRun{};
    run.packets != 0 ? emitAccessRun(index, run) : emitPackets(index, 1);
  }
}

void BlockEmitter::emitAccessRun(uint32_t first, const AccessRun& run) {
  for (const AccessRun::Probe& probe : run.probes) {
    if (registers.isNarrow(probe.base)) registers.widen(registers.home(probe.base));
  }
  const Label done = code.newLabel();
  emitProbes(*this, run.probes, code.cold([careful = *this, first, count = run.packets, done]() mutable {
    careful.lineTests = LineTests::All;
    careful.emitPackets(first, count);
    careful.code.jmp(done);
  }));
  code.settledBases |= run.settledBases;
  lineTests = LineTests::None;
  emitPackets(first, run.packets);
  lineTests = LineTests::Unsettled;
  code.bind(done);
}

void BlockEmitter::emitPackets(uint32_t first, size_t count) {
  for (uint32_t index = first; index < first + count; ++index) {
    packet_ = index;
    emitPacket();
  }
}

void BlockEmitter::emitFetches() {
  const timing::Cache* cache = context.core.instructionCache();
  if (cache == nullptr) return;
  for (uint64_t address = raw(packet().pc); address < raw(packet().next());
       address = alignUp(address + 1, cache->model.lineBytes)) {
    const auto line = static_cast<uint32_t>(address >> cache->lineBits);
    uint32_t& known = facts.fetchedLines[line % std::min<size_t>(cache->model.sets, facts.fetchedLines.size())];
    if (std::exchange(known, line + 1) == line + 1) continue;
    const uint32_t site = code.addSite(siteAt({&block_, packet_}, knowledge()));
    code.cmp(code.near(cache->filter[line]), kLineBits);
    const auto miss = [&assembly = code, address, site] {
      assembly.mov(rcx, address);
      assembly.request(Service::Fetch, site, assembly.runtime.thunks.fetchMiss);
    };
    if (tier != Tier::Quick || cache->filter[line] != 0) {
      code.aside(x86::CondCode::kB, miss);
      continue;
    }
    // It is likely to miss each time, and code out of line would then miss the host's cache.
    const Label present = code.newLabel();
    code.short_().jae(present);
    miss();
    code.bind(present);
  }
}

void BlockEmitter::emitPacket() {
  const timing::PacketCost& cost = packetCost();
  emitFetches();
  pending += counterDelta(cost.stallCycles);
  if (!node_.demand.empty()) registers.prepare(packet(), node_.demand[packet_ + 1], facts);

  analyseUses();
  repeatable_ = true;
  op_ = 0;
  if (const std::optional<int32_t> step = leadingStackTest(packet())) emitStackTest(*step);
  for (; op_ < packet().ops.size(); ++op_) {
    const ir::Op& op = packet().ops[op_];
    if (op_ == raw(cost.operandDependentOp)) {
      if (cost.operandTiming->rule != model::OperandRule::EarlyOut || op.width == ir::Width::Bits64)
        widen(op.a), widen(op.b);
      emitOperandStall(*this, op);
      repeatable_ = false;
    }
    emitOp(op);
    repeatable_ =
        repeatable_ && (ir::isPure(op.opcode) || op.opcode == Opcode::RequireUnit || op.opcode == Opcode::TrapIf);
  }
  for (const ir::Exit& exit : packet().exits) widen(exit.computedTarget);
  pending += counterDelta(cost.issueCycles, 1);
}

void BlockEmitter::emitStackTest(int32_t step) {
  const ir::Width width = context.traits.addressWidth;
  const ir::Register stackPointer = context.traits.stackPointer;
  const auto window = [&](ir::Register reg) {
    return x86::ptr(kBase, static_cast<int32_t>(code.slot(reg).number), ir::bitsOf(width) / 8);
  };
  if (registers.isNarrow(stackPointer)) registers.widen(registers.home(stackPointer));
  code.move(locationOf(rcx), registers.home(stackPointer));
  code.add(rcx, step);
  code.sub(sized(rcx, width), window(ir::kStackWindowBase));
  code.cmp(sized(rcx, width), window(ir::kStackWindowSize));
  code.ja(code.coldRequest(Service::Leave, site()));
  op_ = kLeadingStackTestOps;
}

Shape BlockEmitter::shapeOf(Value value) const {
  const Location location = at(value);
  if (location.is(Kind::Constant)) return {fitsImmediate(location.number), location.number};
  return {values_[raw(value)].extended};
}

void BlockEmitter::widen(Value value) {
  if (value == Value::None || !(*this)[value].narrow) return;
  const Location host = at(value);
  registers.widen(host);
  for (ValueState& other : values_) other.narrow = other.narrow && other.location != host;
}

void BlockEmitter::widenOperands(const ir::Op& op) {
  if (needsWholeA(op, shapeOf(op.b))) widen(op.a);
  if (needsWholeB(op)) widen(op.b);
  widen(op.c);
}

void BlockEmitter::emitPure(ir::Op op) {
  const auto isNarrow = [&](Value value) { return value != Value::None && (*this)[value].narrow; };
  const bool wouldWiden = (isNarrow(op.a) && needsWholeA(op, shapeOf(op.b))) || isNarrow(op.b);
  const bool narrows = op.opcode != Opcode::Compare && wouldWiden && canBeNarrowed(op, shapeOf(op.a), shapeOf(op.b));
  if (narrows) op.width = ir::Width::Bits32;
  if (op.opcode != Opcode::Compare) widenOperands(op);
  if (result().deferred) return;
  if (op.opcode == Opcode::SignExtend && op.size == 4 && op.width == ir::Width::Bits64 && at(op.a).is(Kind::Gpr)) {
    return define(gprOf(at(op.a)), isNarrow(op.a) || !(*this)[op.a].extended);
  }
  emitInteger(*this, op, narrows);
}

void BlockEmitter::emitOp(const ir::Op& op) {
  result().extended = givesExtended(op, shapeOf(op.a), shapeOf(op.b));
  if (op.opcode >= Opcode::Call) widenOperands(op);
  switch (op.opcode) {
    case Opcode::Constant: result().location = {Kind::Constant, static_cast<int64_t>(op.immediate)}; break;
    case Opcode::Read: emitRead(op); break;
    case Opcode::Write: emitWrite(op); break;
    case Opcode::Load:
    case Opcode::Store: emitAccess(*this, op); break;
    case Opcode::Vector:
    case Opcode::VectorLoad:
    case Opcode::VectorStore:
      emitVector(*this, op);
      if (op.opcode != Opcode::Vector || op.vector->result.offset < ir::kVectorFile)
        facts.lines = {}, facts.fixedLines = {};
      break;
    case Opcode::Float: emitFloat(*this, op); break;
    case Opcode::ReadFloatControl:
    case Opcode::WriteFloatControl: emitFloatControl(*this, op); break;
    // The block's start tests the units, and a System op is never compilable.
    case Opcode::RequireUnit:
    case Opcode::System: break;
    case Opcode::TrapIf: {
      const Label trap = code.coldRequest(Service::Leave, site());
      code.j(test(op.a), trap);
      break;
    }
    case Opcode::Call:
      argumentPasser(op)();
      code.request(Service::Call, site());
      define(rcx);
      break;
    default: emitPure(op);
  }
}

void BlockEmitter::analyseUses() {
  const std::vector<ir::Op>& ops = packet().ops;
  const auto end = static_cast<uint32_t>(ops.size());
  values_.assign(end, {});
  const auto use = [&](Value value, uint32_t user) {
    if (value == Value::None) return;
    ValueState& state = (*this)[value];
    state.lastUse = std::max(state.lastUse, user);
    ++state.uses;
  };
  for (uint32_t index = 0; index < end; ++index)
    use(ops[index].a, index), use(ops[index].b, index), use(ops[index].c, index);
  for (const ir::Exit& exit : packet().exits) use(exit.condition, end), use(exit.computedTarget, end);

  // The interpreter could not take over from between a deferred comparison and its user.
  const auto defer = [&](Value condition, uint32_t user) {
    if (condition == Value::None || ops[raw(condition)].opcode != Opcode::Compare || (*this)[condition].uses != 1)
      return;
    if (std::any_of(&ops[raw(condition)], ops.data() + user,
                    [](const ir::Op& op) { return ir::canTrapOrBeSeen(op.opcode); }))
      return;
    (*this)[condition].deferred = true;
    use(ops[raw(condition)].a, user), use(ops[raw(condition)].b, user);
  };
  for (uint32_t index = 0; index < end; ++index) {
    const ir::Op& op = ops[index];
    if (op.opcode == Opcode::Select) defer(op.a, index);
    if (index != 0 && raw(op.a) == index - 1 && values_[index - 1].uses == 1 && isScaledSum(packet(), op)) {
      values_[index - 1].deferred = true;
      uint32_t& lastUse = (*this)[ops[index - 1].a].lastUse;
      lastUse = std::max(lastUse, index);
    }
  }
  for (const ir::Exit& exit : packet().exits) defer(exit.condition, end);
}

Location BlockEmitter::at(Value value) const {
  return value == Value::None ? Location{Kind::Constant, 0} : values_[raw(value)].location;
}

std::optional<ir::Register> BlockEmitter::sourceRegister(Value value) const {
  const ir::Op& source = packet().definition(value);
  if (source.opcode != Opcode::Read || !isTracked(source.reg) || at(value) != registers.home(source.reg))
    return std::nullopt;
  return source.reg;
}

void BlockEmitter::emitRead(const ir::Op& op) {
  result().location = registers.home(op.reg);
  result().narrow = registers.isNarrow(op.reg);
  if (const std::optional<uint64_t> known = facts.constantIn(op.reg)) {
    result().location = {Kind::Constant, static_cast<int64_t>(*known)};
    result().narrow = false;
  }
  if (!isTracked(op.reg)) return;
  result().extended = facts.extended[raw(op.reg)];
  result().addressSteps = facts.addressSteps[raw(op.reg)];
  result().boxed = facts.boxed[raw(op.reg)];
}

void BlockEmitter::emitWrite(const ir::Op& op) {
  const Location target = registers.nextHome(op.reg);
  if (!target.is(Kind::Gpr)) widen(op.a);
  const ValueState source = (*this)[op.a];
  if (source.location != target) {
    for (uint32_t index = 0; index < op_; ++index) {
      ValueState& old = values_[index];
      if (old.location != target || old.lastUse <= op_) continue;
      widen(static_cast<Value>(index));
      const std::optional<x86::Gp> temporary = freeTemporary(op_ - 1);
      old.location = temporary ? locationOf(*temporary) : code.slot(context.values[index]);
      code.move(old.location, target);
    }
    code.move(target, source.location);
  }

  registers.noteWrite(op.reg, source.narrow);
  const bool isConstant = source.location.is(Kind::Constant) && !target.is(Kind::Xmm);
  facts.setConstant(op.reg, isConstant ? std::optional<uint64_t>(source.location.number) : std::nullopt);
  if (!isTracked(op.reg)) return;
  moveSettledLines(op);
  facts.extended[raw(op.reg)] = shapeOf(op.a).extended;
  facts.addressSteps[raw(op.reg)] = source.addressSteps;
  facts.boxed[raw(op.reg)] = source.boxed;
  if (facts.flagsCopy == op.reg) facts.flagsCopy.reset();
  const ir::Op& definition = packet().definition(op.a);
  if (definition.opcode == Opcode::ReadFloatControl && definition.control == ir::FloatControl::Flags &&
      raw(op.a) + 1U == op_) {
    facts.flagsCopy = op.reg;
  }
}

void BlockEmitter::moveSettledLines(const ir::Op& write) {
  if (raw(write.reg) >= facts.lines.size()) return;
  SettledLines& lines = facts.lines[raw(write.reg)];
  if (lines == SettledLines{}) return;
  if (const std::optional<int64_t> step = incrementOf(packet(), write, context.traits.addressWidth)) {
    lines.loads.move(*step);
    lines.stores.move(*step);
  } else {
    lines = {};
  }
}

x86::Gp BlockEmitter::inRegister(Value value, const x86::Gp& scratch) {
  if (at(value).is(Kind::Gpr)) return gprOf(at(value));
  code.move(locationOf(scratch), at(value));
  return scratch;
}

asmjit::Operand BlockEmitter::registerOrMemory(Value value, ir::Width width, const x86::Gp& scratch) {
  if (!at(value).is(Kind::Near)) return sized(inRegister(value, scratch), width);
  return x86::ptr(kBase, static_cast<int32_t>(at(value).number), ir::bitsOf(width) / 8);
}

asmjit::Operand BlockEmitter::operand(Value value, ir::Width width, const x86::Gp& scratch) {
  const int64_t number = signExtend(at(value).number, ir::bitsOf(width));
  if (at(value).is(Kind::Constant) && fitsImmediate(number)) return asmjit::imm(number);
  return registerOrMemory(value, width, scratch);
}

x86::CondCode BlockEmitter::compare(ir::Op comparison) {
  if (canBeNarrowed(comparison, shapeOf(comparison.a), shapeOf(comparison.b))) comparison.width = ir::Width::Bits32;
  widenOperands(comparison);
  const bool swapped = at(comparison.a).is(Kind::Constant);
  const Value left = swapped ? comparison.b : comparison.a;
  const Value right = swapped ? comparison.a : comparison.b;
  const asmjit::Operand second = operand(right, comparison.width, rcx);
  const asmjit::Operand first =
      second.isMem() ? sized(inRegister(left, rax), comparison.width) : registerOrMemory(left, comparison.width, rax);
  if (first.isReg() && at(right) == Location{Kind::Constant, 0}) {
    code.emit(x86::Inst::kIdTest, first, first);
  } else {
    code.emit(x86::Inst::kIdCmp, first, second);
  }
  const x86::CondCode condition = kHostConditions[raw(comparison.condition)];
  return swapped ? x86::reverseCond(condition) : condition;
}

x86::CondCode BlockEmitter::test(Value value) {
  if ((*this)[value].deferred) return compare(packet().definition(value));
  return compare({.opcode = Opcode::Compare, .a = value, .condition = ir::Condition::NotEqual});
}

/// The next op that emits anything, if its first operand is the result of the op at `index`.
const ir::Op* BlockEmitter::userAfter(uint32_t index, uint32_t& userIndex) const {
  const std::vector<ir::Op>& ops = packet().ops;
  for (userIndex = index + 1; userIndex < ops.size() && ops[userIndex].opcode == Opcode::Constant;) ++userIndex;
  return userIndex < ops.size() && raw(ops[userIndex].a) == index ? &ops[userIndex] : nullptr;
}

/// Whether the location holds a value that some op after `index` needs.
bool BlockEmitter::isNeededAfter(const Location& location, uint32_t index) const {
  return std::any_of(values_.begin(), values_.begin() + op_,
                     [&](const ValueState& value) { return value.lastUse > index && value.location == location; });
}

std::optional<x86::Gp> BlockEmitter::freeTemporary(uint32_t index) const {
  for (const uint8_t reg : temporaries_) {
    if (!isNeededAfter(locationOf(x86::gpq(reg)), index)) return x86::gpq(reg);
  }
  return std::nullopt;
}

bool BlockEmitter::staysInScratch(uint32_t index) const {
  uint32_t userIndex = 0;
  const ir::Op* user = userAfter(index, userIndex);
  if (values_[index].uses != 1) return false;
  if (user != nullptr) return user->opcode == Opcode::Write || takesScratch(user->opcode);
  // An indirect jump wants its target there, and writing a link register does not disturb it.
  const auto onlyMoves = [](const ir::Op& op) { return op.opcode <= Opcode::Write; };
  const std::vector<ir::Exit>& exits = packet().exits;
  return exits.size() == 1 && !exits.front().conditional() && raw(exits.front().computedTarget) == index &&
         std::ranges::all_of(std::span(packet().ops).subspan(index + 1), onlyMoves);
}

x86::Gp BlockEmitter::destinationOf(uint32_t index) const {
  uint32_t userIndex = 0;
  if (const ir::Op* user = userAfter(index, userIndex)) {
    if (user->opcode == Opcode::SignExtend && values_[index].uses == 1) return destinationOf(userIndex);
    const Location target = user->opcode == Opcode::Write ? registers.nextHome(user->reg) : Location{};
    if (target.is(Kind::Gpr) && !isNeededAfter(target, op_)) return gprOf(target);
  }
  return staysInScratch(index) ? x86::Gp(rax) : freeTemporary(op_).value_or(rax);
}

x86::Gp BlockEmitter::destination() const { return destinationOf(op_); }

void BlockEmitter::define(const x86::Gp& reg, bool extends) {
  const x86::Gp target = destination();
  const bool inPlace = locationOf(reg) == locationOf(target);
  uint32_t userIndex = 0;
  const ir::Op* user = userAfter(op_, userIndex);
  result().narrow = extends && inPlace && result().uses == 1 && user != nullptr && user->opcode == Opcode::Write;
  if (extends && !result().narrow) code.movsxd(target, reg.r32());
  Location& location = result().location = locationOf(target);
  if (location == locationOf(rax) && !staysInScratch(op_)) location = code.slot(context.values[op_]);
  code.move(location, locationOf(extends ? target : reg));
}

std::optional<x86::Xmm> BlockEmitter::floatDestination() const {
  uint32_t userIndex = 0;
  const ir::Op* user = userAfter(op_, userIndex);
  if (user == nullptr || user->opcode != Opcode::Write) return std::nullopt;
  const Location target = registers.nextHome(user->reg);
  return target.is(Kind::Xmm) && !isNeededAfter(target, op_) ? std::optional(xmmOf(target)) : std::nullopt;
}

void BlockEmitter::define(const x86::Xmm& reg, bool keepsLowHalf) {
  uint32_t userIndex = 0;
  const ir::Op* user = userAfter(op_, userIndex);
  if (!keepsLowHalf && floatDestination() == reg) {
    result().location = locationOf(reg);
  } else if (!keepsLowHalf && result().uses == 1 && user != nullptr && user->opcode == Opcode::Write) {
    code.move(result().location = locationOf(xmm0), locationOf(reg));
  } else {
    const x86::Gp target = destination();
    keepsLowHalf ? code.vmovd(target.r32(), reg) : code.vmovq(target, reg);
    define(target);
  }
}

uint32_t BlockEmitter::site() {
  ExitSite here{.position = {&block_, packet_, repeatable_ ? 0 : op_, Position::Phase::Issued},
                .subject = op_,
                .pending = pending,
                .deferred = deferred_,
                .uncountedEdge = uncountedEdge_,
                .registers = registers.map};
  for (uint32_t index = 0; !repeatable_ && index < op_; ++index) {
    const ValueState& value = values_[index];
    if (value.lastUse >= op_) here.live.push_back({static_cast<Value>(index), value.location, value.narrow});
  }
  return code.addSite(here);
}

std::function<void()> BlockEmitter::argumentPasser(const ir::Op& op) const {
  return [&assembly = code, sources = std::array{at(op.a), at(op.b), at(op.c)}] {
    for (size_t index = 0; index < sources.size(); ++index) {
      assembly.move(assembly.slot(assembly.frame.arguments[index]), sources[index]);
    }
  };
}

}  // namespace stickler::engine::x64
