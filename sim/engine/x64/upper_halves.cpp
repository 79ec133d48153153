#include "engine/x64/upper_halves.h"

#include <algorithm>
#include <bitset>

#include "ir/integer.h"

namespace stickler::engine::x64 {
namespace {

using ir::Opcode;

bool readsUpperHalves(const ir::Op& op, bool upperResultNeeded) {
  if (op.opcode == Opcode::SignExtend) return op.size > 4;
  if (op.width == ir::Width::Bits32) return false;
  const bool carriesOnlyUpward = (op.opcode >= Opcode::Add && op.opcode <= Opcode::Mul) ||
                                 (op.opcode >= Opcode::And && op.opcode <= Opcode::ShiftLeft);
  return upperResultNeeded || !carriesOnlyUpward;
}

/// The whole state must be exact wherever generated code can be left.
bool showsState(const ir::Packet& packet) {
  return packet.endsBlock ||
         std::ranges::any_of(packet.ops, [](const ir::Op& op) { return ir::canTrapOrBeSeen(op.opcode); });
}

}  // namespace

std::vector<ir::Value> findNeedlessExtensions(std::span<const ir::Packet> packets) {
  std::vector<ir::Value> needless(packets.size(), ir::Value::None);
  std::bitset<ir::kRegisterSlots> unneededRegisters;
  for (size_t number = packets.size(); number-- > 0;) {
    const ir::Packet& packet = packets[number];
    if (showsState(packet)) {
      unneededRegisters.reset();
      continue;
    }
    std::bitset<ir::kMaxPacketOps> needed;
    for (size_t index = packet.ops.size(); index-- > 0;) {
      const ir::Op& op = packet.ops[index];
      if (op.opcode == Opcode::Write) {
        if (!unneededRegisters[raw(op.reg)]) needed.set(raw(op.a));
        unneededRegisters.set(raw(op.reg));
      } else if (op.opcode == Opcode::Read) {
        if (needed[index]) unneededRegisters.reset(raw(op.reg));
      } else if (readsUpperHalves(op, needed[index])) {
        for (const ir::Value operand : {op.a, op.b, op.c}) {
          if (operand != ir::Value::None) needed.set(raw(operand));
        }
      } else if (op.opcode == Opcode::SignExtend && op.size == 4 && !needed[index]) {
        needless[number] = static_cast<ir::Value>(index);
      }
    }
  }
  return needless;
}

}  // namespace stickler::engine::x64
