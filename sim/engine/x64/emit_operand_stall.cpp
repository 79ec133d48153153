#include "engine/x64/emit_operand_stall.h"

#include "support/bits.h"

namespace stickler::engine::x64 {
namespace {

using ir::Opcode;
using model::OperandRule;
using namespace asmjit::x86::regs;

bool isSigned(const ir::Op& op) { return op.opcode == Opcode::Div || op.opcode == Opcode::Rem; }

x86::Mem stallCount(Assembly& code) { return code.near(code.runtime.context.state[model::Event::BusyUnitStalls]); }

/// For the cycles in rcx.
void emitStall(Assembly& code) {
  if (code.runtime.mode.countsEvents) code.add(stallCount(code), rcx);
  code.shl(rcx, kRetiredBits);
  code.sub(kCounter, rcx);
}

/// For the index in rcx.
void emitTableStall(Assembly& code, const int64_t* costs) {
  code.sub(kCounter, code.element(costs, rcx));
  if (code.runtime.mode.countsEvents) code.paddq(kBusyUnitSum, code.element(costs, rcx));
}

void emitMultiplier(BlockEmitter& block, const ir::Op& op) {
  Assembly& code = block.code;
  const int64_t* costs = code.runtime.multiplierCosts(block.packetCost(), op);
  if (costs[0] == 0) return;
  const Location a = block.at(op.a);
  if (a.is(Location::Kind::Constant)) {
    const uint32_t cycles = timing::operandStall(block.packetCost(), op, a.number, 0);
    block.pending += counterDelta(cycles);
    if (code.runtime.mode.countsEvents && cycles != 0) code.add(stallCount(code), cycles);
    return;
  }
  code.emit(x86::Inst::kIdLzcnt, sized(rcx, op.width), block.registerOrMemory(op.a, op.width, rcx));
  emitTableStall(code, costs);
}

/// For the operands in rax and rcx.
void emitAnyDivision(Assembly& code, const timing::PacketCost& cost, const ir::Op& op) {
  const x86::Gp a = sized(rax, op.width), b = sized(rcx, op.width);
  const x86::Mem negations = code.near(code.frame.arguments[2]);
  if (isSigned(op)) {
    const auto spill = [&](size_t index, const x86::Gp& operand) {
      x86::Mem slot = code.near(code.frame.arguments[index]);
      slot.setSize(operand.size());
      code.mov(slot, operand);
      return slot;
    };
    const x86::Mem dividend = spill(0, a), divisor = spill(1, b);
    code.or_(b, a);
    if (op.opcode == Opcode::Div) code.xor_(a, divisor);
    code.shr(a, ir::bitsOf(op.width) - 1);
    code.shr(b, ir::bitsOf(op.width) - 1);
    code.add(eax, ecx);
    code.mov(negations, rax);
    for (const auto& [reg, operand] : {std::pair(a, dividend), std::pair(b, divisor)}) {
      code.mov(reg, operand);
      code.neg(reg);
      code.cmovs(reg, operand);
    }
  }
  code.or_(a, 1);
  code.lzcnt(a, a);
  code.neg(eax);
  code.lzcnt(b, b);
  code.lea(ecx, x86::ptr(rcx, rax));
  // The carry flag still says whether the divisor is zero.
  code.sbb(eax, eax);
  code.or_(ecx, eax);
  code.and_(ecx, 63);
  code.mov(eax, cost.operandTiming->latency - cost.operandTiming->fastLatency);
  code.cmp(ecx, eax);
  code.cmova(ecx, eax);
  if (isSigned(op)) code.add(rcx, negations);
  if (cost.hiddenCycles != 0) {
    code.xor_(eax, eax);
    code.sub(ecx, cost.hiddenCycles);
    code.cmovb(ecx, eax);
  }
  emitStall(code);
}

/// Operands that are about to be divided are not in a scratch register.
void emitDivider(BlockEmitter& block, const ir::Op& op) {
  Assembly& code = block.code;
  const Label done = code.newLabel();
  const Label unusual =
      code.cold([&code, &cost = block.packetCost(), op, done, a = block.at(op.a), b = block.at(op.b)] {
        code.move(locationOf(rax), a);
        code.move(locationOf(rcx), b);
        emitAnyDivision(code, cost, op);
        code.jmp(done);
      });
  const x86::Gp a = sized(rax, op.width), b = sized(rcx, op.width);
  const x86::Gp divisor = sized(block.inRegister(op.b, rcx), op.width);
  code.test(divisor, divisor);
  code.j(isSigned(op) ? x86::CondCode::kLE : x86::CondCode::kE, unusual);
  code.move(locationOf(rax), block.at(op.a));
  code.or_(a, 1);
  if (isSigned(op)) code.js(unusual);
  code.lzcnt(a, a);
  code.lzcnt(b, divisor);
  code.sub(rcx, rax);
  emitTableStall(code, code.runtime.dividerCosts(block.packetCost(), op));
  code.bind(done);
}

void emitNegativeDividend(BlockEmitter& block, const ir::Op& op) {
  if (!isSigned(op)) return;
  Assembly& code = block.code;
  code.move(locationOf(rcx), block.at(op.a));
  code.sar(sized(rcx, op.width), ir::bitsOf(op.width) - 1);
  code.and_(ecx, timing::operandStall(block.packetCost(), op, UINT64_MAX, 1));
  emitStall(code);
}

}  // namespace

void emitOperandStall(BlockEmitter& block, const ir::Op& op) {
  const OperandRule rule = block.packetCost().operandTiming->rule;
  if (rule == OperandRule::EarlyOut)
    return op.opcode == Opcode::Mul ? emitMultiplier(block, op) : emitDivider(block, op);
  if (rule == OperandRule::NegativeDividend) return emitNegativeDividend(block, op);
  block.argumentPasser(op)();
  block.code.request(Service::Operands, block.site());
}

}  // namespace stickler::engine::x64
