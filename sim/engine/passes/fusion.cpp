#include "engine/passes/fusion.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/integer.h"

namespace stickler::engine {
namespace {

using ir::Opcode;
using ir::Register;
using ir::Value;
using ir::Width;

/// A packet that does no more than `result = a op b` or `result = (a & mask) op amount`, and may then extend the sign.
struct FusibleStep {
  Register result{};
  Opcode opcode{};
  Width width{};
  Register a{};
  std::optional<Register> b;
  uint64_t amount = 0;
  uint64_t mask = UINT64_MAX;
  bool extends = false;

  bool shifts(Opcode direction) const { return opcode == direction && !b && amount != 0 && amount < ir::bitsOf(width); }
};

bool showsState(const ir::Packet& packet) {
  return packet.endsBlock ||
         std::ranges::any_of(packet.ops, [](const ir::Op& op) { return ir::canTrapOrBeSeen(op.opcode); });
}

bool has(const ir::Packet& packet, Opcode opcode, Register reg) {
  return std::ranges::any_of(packet.ops, [&](const ir::Op& op) { return op.opcode == opcode && op.reg == reg; });
}

std::optional<FusibleStep> stepOf(const ir::Packet& packet) {
  if (showsState(packet) || std::ranges::count(packet.ops, Opcode::Write, &ir::Op::opcode) != 1 ||
      packet.ops.back().opcode != Opcode::Write) {
    return std::nullopt;
  }
  const ir::Op* op = &packet.definition(packet.ops.back().a);
  const bool extends = op->opcode == Opcode::SignExtend && op->size == 4 && op->width == Width::Bits64;
  if (extends) op = &packet.definition(op->a);
  if (op->opcode < Opcode::Add || op->opcode > Opcode::RotateRight || (extends && op->width != Width::Bits32)) {
    return std::nullopt;
  }
  const ir::Op& a = packet.definition(op->a);
  const ir::Op& b = packet.definition(op->b);
  if (a.opcode != Opcode::Read || (b.opcode != Opcode::Read && b.opcode != Opcode::Constant)) return std::nullopt;
  FusibleStep step{packet.ops.back().reg, op->opcode, op->width, a.reg, std::nullopt, b.immediate};
  if (b.opcode == Opcode::Read) step.b = b.reg;
  step.extends = extends;
  return step;
}

class Fuser {
 public:
  Fuser(Region& region, Region::Node& node) : region_(region), packets_(node.packets), costs_(node.block->costs) {}

  void fuse() {
    for (size_t at = 0; at < packets_.size(); ++at) {
      // The timing model names an op by its place in the original packet.
      steps_.push_back(costs_[at].operandDependentOp == Value::None ? stepOf(*packets_[at]) : std::nullopt);
      if (!steps_[at]) continue;
      const FusibleStep step = *steps_[at];
      if (fuseConstant(at, step)) continue;
      if (step.shifts(Opcode::ShiftRight) || step.shifts(Opcode::ShiftRightSigned)) fuseExtension(at, step);
      if (!step.b || step.b == step.a) continue;
      if (!fuseJoin(at, step, step.a, *step.b)) fuseJoin(at, step, *step.b, step.a);
    }
  }

 private:
  /// The shift by a constant that gave the register the value that it has at `user`.
  std::optional<size_t> shiftOf(Register reg, Opcode direction, size_t user) const {
    for (size_t at = user; at-- > 0;) {
      if (!has(*packets_[at], Opcode::Write, reg)) continue;
      return steps_[at] && steps_[at]->shifts(direction) ? std::optional(at) : std::nullopt;
    }
    return std::nullopt;
  }

  bool isSeenOnlyBy(size_t shift, size_t user) const {
    const Register result = steps_[shift]->result;
    for (size_t at = shift + 1; at < packets_.size(); ++at) {
      if (showsState(*packets_[at]) || (at != user && has(*packets_[at], Opcode::Read, result))) return false;
      if (has(*packets_[at], Opcode::Write, result)) return true;
    }
    return false;
  }

  /// Drops those of the shifts that only `user` sees. It fails, and drops none, if that would gain nothing or if the
  /// shifts' common operand would not last until then.
  bool absorb(std::initializer_list<size_t> shifts, size_t user) {
    std::vector<size_t> dropped(shifts);
    std::erase_if(dropped, [&](size_t shift) { return !isSeenOnlyBy(shift, user); });
    const Register operand = steps_[*shifts.begin()]->a;
    for (size_t at = std::min(shifts); at < user; ++at) {
      if (!has(*packets_[at], Opcode::Write, operand)) continue;
      if (at < std::max(shifts) || std::ranges::count(dropped, at) == 0) return false;
    }
    for (const size_t shift : dropped) replace(shift, ir::Builder(packets_[shift]->pc, packets_[shift]->size));
    return !dropped.empty();
  }

  void replace(size_t at, ir::Builder builder) {
    packets_[at] = &region_.rewritten.emplace_back(std::move(builder).finish());
    steps_[at].reset();
  }

  template <typename Compute>
  void rewrite(size_t at, const FusibleStep& step, const Compute& compute) {
    ir::Builder builder(packets_[at]->pc, packets_[at]->size);
    const Value value = compute(builder);
    builder.write(step.result, step.extends ? builder.signExtend(Width::Bits64, value, 4) : value);
    replace(at, std::move(builder));
  }

  static Value shifted(ir::Builder& builder, const FusibleStep& shift, Width width) {
    Value value = builder.read(shift.a);
    if (shift.mask != UINT64_MAX) value = builder.binary(Opcode::And, width, value, builder.constant(shift.mask));
    return builder.binary(Opcode::ShiftLeft, width, value, builder.constant(shift.amount));
  }

  /// A constant that takes two instructions to make.
  bool fuseConstant(size_t at, const FusibleStep& step) {
    if (at == 0 || step.b || step.a != step.result) return false;
    const ir::Packet& before = *packets_[at - 1];
    if (before.ops.size() != 2 || before.ops[0].opcode != Opcode::Constant || !has(before, Opcode::Write, step.a) ||
        showsState(before)) {
      return false;
    }
    const uint64_t value =
        ir::evaluateInteger({.opcode = step.opcode, .width = step.width}, before.ops[0].immediate, step.amount);
    replace(at - 1, ir::Builder(before.pc, before.size));
    FusibleStep whole = step;
    whole.extends = false;
    rewrite(at, whole,
            [&](ir::Builder& builder) { return builder.constant(step.extends ? signExtend(value, 32) : value); });
    return true;
  }

  void fuseExtension(size_t at, const FusibleStep& right) {
    const std::optional<size_t> found = shiftOf(right.a, Opcode::ShiftLeft, at);
    if (!found) return;
    const FusibleStep left = *steps_[*found];
    const uint64_t kept = ir::bitsOf(left.width) - left.amount;
    const bool isSigned = right.opcode == Opcode::ShiftRightSigned;
    if (left.width != right.width || left.mask != UINT64_MAX || (kept != 8 && kept != 16 && kept != 32)) return;
    if ((isSigned ? right.amount != left.amount : right.amount > left.amount) || !absorb({*found}, at)) return;
    if (isSigned) {
      FusibleStep extension = right;
      extension.extends = false;
      return rewrite(at, extension, [&](ir::Builder& builder) {
        return builder.signExtend(right.extends ? Width::Bits64 : right.width, builder.read(left.a), kept / 8);
      });
    }
    const FusibleStep scaled{right.result, Opcode::ShiftLeft,          right.width,   left.a,
                             {},           left.amount - right.amount, lowMask(kept), right.extends};
    rewrite(at, right, [&](ir::Builder& builder) { return shifted(builder, scaled, right.width); });
    steps_[at] = scaled;
  }

  /// `first` comes from a left shift.
  bool fuseJoin(size_t at, const FusibleStep& join, Register first, Register second) {
    const std::optional<size_t> found = shiftOf(first, Opcode::ShiftLeft, at);
    if (!found) return false;
    const FusibleStep left = *steps_[*found];
    if (const std::optional<size_t> other = shiftOf(second, Opcode::ShiftRight, at)) {
      const FusibleStep right = *steps_[*other];
      const bool joinsHalves = join.opcode == Opcode::Or || join.opcode == Opcode::Xor || join.opcode == Opcode::Add;
      if (joinsHalves && left.a == right.a && left.width == right.width && left.mask == UINT64_MAX &&
          left.amount + right.amount == ir::bitsOf(left.width) && left.width <= join.width &&
          absorb({*found, *other}, at)) {
        FusibleStep rotation = join;
        rotation.extends = join.width == left.width ? join.extends : left.extends;
        rewrite(at, rotation, [&](ir::Builder& builder) {
          return builder.binary(Opcode::RotateRight, left.width, builder.read(left.a), builder.constant(right.amount));
        });
        return true;
      }
    }
    if (join.opcode != Opcode::Add || left.amount > 3 || left.width < join.width || !absorb({*found}, at)) return false;
    rewrite(at, join, [&](ir::Builder& builder) {
      const Value base = builder.read(second);
      return builder.binary(Opcode::Add, join.width, shifted(builder, left, join.width), base);
    });
    return true;
  }

  Region& region_;
  std::vector<const ir::Packet*>& packets_;
  const std::vector<timing::PacketCost>& costs_;
  std::vector<std::optional<FusibleStep>> steps_;
};

}  // namespace

void fuseIdioms(Region& region) {
  for (Region::Node& node : region.nodes) Fuser(region, node).fuse();
}

}  // namespace stickler::engine
