// Vector instructions have no rounding field, so compilers change the mode twice in each iteration of a loop with
// floor().

#include "engine/x64/emit_rounding.h"

#include "engine/x64/vector_code.h"

namespace stickler::engine::x64 {
namespace {

using namespace asmjit::x86::regs;

/// Gives the host the rounding in eax, and keeps its flags.
void setHostRounding(Assembly& code) {
  constexpr uint32_t kField = 3U << kMxcsrRoundingShift;
  uint32_t table = 0;
  for (size_t mode = 0; mode < kHostRounding.size(); ++mode)
    table |= kHostRounding[mode] << (kMxcsrRoundingShift + 2 * mode);
  const x86::Mem clean = code.near(code.frame.cleanMxcsr), saved = code.near(code.frame.savedMxcsr);
  const Label done = code.newLabel();
  code.add(eax, eax);
  code.mov(ecx, table);
  code.shrx(eax, ecx, eax);
  code.xor_(eax, clean);
  code.and_(eax, kField);
  code.jz(done);
  code.xor_(clean, eax);
  code.stmxcsr(saved);
  code.xor_(saved, eax);
  code.ldmxcsr(saved);
  code.bind(done);
}

/// Whether the block sets the mode again, and until then only converts vectors to integers. Those can be given their
/// mode directly, which is much quicker than changing the host's:
///   fsrmi a5, 2; vfcvt.x.f.v v10, v8; fsrm a5
bool isOnlyForConversions(const BlockEmitter& block) {
  for (const ir::Packet* packet : block.laterPackets()) {
    for (const ir::Op& op : packet->ops) {
      if (op.opcode == ir::Opcode::WriteFloatControl) {
        return op.control == ir::FloatControl::Rounding && op.c == ir::Value::None;
      }
      if (op.opcode == ir::Opcode::Float) return false;
      if (ir::isVector(op.opcode) && ir::isFloat(op.vector->function) && !convertsToIntegers(*op.vector)) return false;
    }
  }
  return false;
}

}  // namespace

void emitRoundingChange(BlockEmitter& block, const ir::Op& op) {
  Assembly& code = block.code;
  const machine::CpuState& state = block.context.state;
  const x86::Mem control = code.near(state.floatControls[raw(ir::FloatControl::Rounding)]);
  const x86::Mem failed = code.near(code.frame.failedAssumptions);
  const Label leave = code.coldRequest(Service::Leave, block.site());
  code.cmp(code.near(state.floatControls[raw(ir::FloatControl::TrapEnables)]), 0);
  code.jne(leave);
  const Location mode = block.at(op.a);
  const bool isValid =
      mode.is(Location::Kind::Constant) && mode.number >= 0 && mode.number <= raw(ir::Rounding::NearestAway);
  block.guestOnlyRounding.reset();
  if (isValid && (mode.number == raw(ir::Rounding::NearestAway) || isOnlyForConversions(block))) {
    block.guestOnlyRounding = static_cast<ir::Rounding>(mode.number);
    code.mov(control, mode.number);
    code.or_(failed, kAssumeHostFloat);
    block.facts.assumed &= ~kAssumeHostFloat;
    return;
  }
  code.movzx(eax, block.inRegister(op.a, rax).r8());
  code.cmp(eax, kHostRounding.size());
  code.jae(leave);
  code.mov(control, al);
  code.and_(failed, ~kAssumeHostFloat);
  block.facts.assumed |= kAssumeHostFloat;
  setHostRounding(code);
}

}  // namespace stickler::engine::x64
