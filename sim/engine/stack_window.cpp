#include "engine/stack_window.h"

#include <algorithm>
#include <array>

#include "engine/passes/facts.h"
#include "machine/observer.h"

namespace stickler::engine {

using ir::Opcode;
using ir::Value;

/// A Read, a Constant and their sum.
constexpr size_t kStepOps = 3;

uint8_t insertStackTest(ir::Packet& packet, uint8_t interest, const machine::HartTraits& traits) {
  if ((interest & machine::kStackWindow) == 0) return interest;
  const auto others = static_cast<uint8_t>(interest & ~machine::kStackWindow);
  const auto write = std::ranges::find_if(
      packet.ops, [&](const ir::Op& op) { return op.opcode == Opcode::Write && op.reg == traits.stackPointer; });
  if (write == packet.ops.end()) return others;

  const auto first = static_cast<size_t>(write - packet.ops.begin());
  // Then the ops before the test are repeated after it.
  const bool onlySteps = packet.ops.size() == kStepOps + 1 && first == kStepOps && packet.exits.empty() &&
                         incrementOf(packet, *write, traits.addressWidth);
  const auto at = [first](size_t index) { return static_cast<Value>(first + index); };
  const ir::Width width = traits.addressWidth;
  constexpr ir::Condition kBelow = ir::Condition::LessUnsigned;
  // Outside if `next - base`, which wraps below the base, is more than the size.
  std::array test{
      ir::Op{.opcode = Opcode::Read, .reg = ir::kStackWindowBase},
      ir::Op{.opcode = Opcode::Sub, .width = width, .a = write->a, .b = at(0)},
      ir::Op{.opcode = Opcode::Read, .reg = ir::kStackWindowSize},
      ir::Op{.opcode = Opcode::Compare, .width = width, .a = at(2), .b = at(1), .condition = kBelow},
      ir::Op{.opcode = Opcode::TrapIf, .width = width, .a = at(3), .b = write->a, .cause = kOutsideStackWindow}};
  for (ir::Op& op : test) op.instruction = write->instruction;

  if (onlySteps) {
    std::vector<ir::Op> step = packet.ops;
    for (ir::Op& op : step) {
      for (Value* value : {&op.a, &op.b}) {
        if (*value != Value::None) *value = static_cast<Value>(raw(*value) + kLeadingStackTestOps);
      }
    }
    packet.ops.pop_back();
    packet.ops.insert(packet.ops.end(), test.begin(), test.end());
    packet.ops.insert(packet.ops.end(), step.begin(), step.end());
    return others;
  }

  const auto renumber = [&](Value& value) {
    if (value != Value::None && raw(value) >= first) value = static_cast<Value>(raw(value) + test.size());
  };
  for (ir::Op& op : packet.ops) renumber(op.a), renumber(op.b), renumber(op.c);
  for (ir::Exit& exit : packet.exits) renumber(exit.condition), renumber(exit.computedTarget);
  packet.ops.insert(write, test.begin(), test.end());
  return others;
}

std::optional<int32_t> leadingStackTest(const ir::Packet& packet) {
  if (packet.ops.size() != kLeadingStackTestOps + kStepOps + 1) return std::nullopt;
  const ir::Op &test = packet.ops[kLeadingStackTestOps - 1], &write = packet.ops.back();
  const bool leads = test.opcode == Opcode::TrapIf && test.cause == kOutsideStackWindow &&
                     write.opcode == Opcode::Write && raw(write.a) >= kLeadingStackTestOps;
  return leads ? incrementOf(packet, write, test.width) : std::nullopt;
}

}  // namespace stickler::engine
