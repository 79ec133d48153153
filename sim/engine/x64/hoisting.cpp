#include "engine/x64/hoisting.h"

#include "engine/x64/emit_float.h"

namespace stickler::engine::x64 {
namespace {

using ir::Opcode;

/// How far a loop may step a pointer after its last access.
constexpr uint8_t kStepsAtLoopHead = 8;

bool stepsItself(const ir::Packet& packet, const ir::Op& write) {
  const ir::Op& sum = packet.definition(write.a);
  return sum.opcode == Opcode::Add && packet.definition(sum.b).opcode == Opcode::Constant &&
         packet.definition(sum.a).opcode == Opcode::Read && packet.definition(sum.a).reg == write.reg;
}

struct LoopUses {
  /// `replaced` is by anything but a constant step.
  std::bitset<Facts::kRegisters> replaced, addresses, singles;
  bool calls = false;

  void add(const ir::Packet& packet, bool hot) {
    const auto note = [&](std::bitset<Facts::kRegisters>& uses, ir::Value value) {
      if (!hot || value == ir::Value::None) return;
      const ir::Op& source = packet.definition(value);
      if (source.opcode == Opcode::Read && Facts::tracks(source.reg) && !replaced[raw(source.reg)]) {
        uses.set(raw(source.reg));
      }
    };
    for (const ir::Op& op : packet.ops) {
      if (op.opcode == Opcode::Write && Facts::tracks(op.reg) && !stepsItself(packet, op)) {
        replaced.set(raw(op.reg));
      }
      const bool accesses = op.opcode == Opcode::Load || op.opcode == Opcode::Store;
      if (accesses && op.width == ir::Width::Bits64) note(addresses, op.a);
      if (op.opcode == Opcode::Float && readsSingles(op)) note(singles, op.a), note(singles, op.b), note(singles, op.c);
    }
    for (const ir::Exit& exit : packet.exits) calls |= hot && exit.kind == ir::ExitKind::Call;
  }
};

Facts invariants(Context& context, std::span<const Region::Node> loop) {
  const Region::Node& head = loop.front();
  LoopUses uses;
  for (const Region::Node& node : loop) {
    for (const ir::Packet& packet : node.block->packets) uses.add(packet, node.weight * 4 >= head.weight);
  }

  Facts facts;
  if (uses.calls) return facts;
  if (const timing::Cache* cache = context.core.instructionCache()) {
    const uint64_t line = raw(head.block->start()) >> cache->lineBits;
    if (raw(loop.back().block->last().next() - 1) >> cache->lineBits == line) facts.fetchedLine = line;
  }
  if (head.block->refutesHoisting) return facts;
  if (context.traits.floatRules.boxesSingles) facts.boxed = uses.singles;
  for (size_t reg = 0; reg < Facts::kRegisters; ++reg) {
    facts.addressSteps[reg] = uses.addresses[reg] && !uses.replaced[reg] ? kStepsAtLoopHead : 0;
  }
  return facts;
}

}  // namespace

void hoistLoopChecks(Context& context, Region& region) {
  for (size_t index = 0; index < region.nodes.size(); ++index) {
    Region::Node& node = region.nodes[index];
    if (node.isEntry && node.loopEnd) {
      node.required = invariants(context, std::span(region.nodes).subspan(index, *node.loopEnd - index + 1));
    }
  }
}

}  // namespace stickler::engine::x64
