#include "run/dataflow.h"

#include "ir/integer.h"

namespace stickler::run {
namespace {

using ir::Opcode;

/// A checksum over a device's data would grow without end, and no wait looks like one.
constexpr unsigned kLargestExpression = 96;

SymbolicPointer constant(uint64_t value) {
  return std::make_shared<SymbolicValue>(SymbolicValue{.op = {.opcode = Opcode::Constant}, .value = value});
}

SymbolicPointer apply(const ir::Op& op, const SymbolicPointer& a, const SymbolicPointer& b) {
  return std::make_shared<SymbolicValue>(
      SymbolicValue{op, a, b, nullptr, ir::evaluateInteger(op, a->value, b->value), a->size + 2});
}

}  // namespace

GuestAddress Dataflow::addressOf(const ir::Op& access) const {
  return GuestAddress{zeroExtend(valueOf(access.a) + access.immediate, ir::bitsOf(access.width))};
}

SymbolicPointer Dataflow::combine(const ir::Op& op, uint64_t value) const {
  if (!symbolicOf(op.a) && !symbolicOf(op.b) && !symbolicOf(op.c)) return nullptr;
  const auto operand = [this](ir::Value which) {
    return symbolicOf(which) ? symbolicOf(which) : constant(valueOf(which));
  };
  SymbolicValue symbolic{op, operand(op.a), operand(op.b), op.opcode == Opcode::Select ? operand(op.c) : nullptr,
                         value};
  symbolic.size = 1 + symbolic.a->size + symbolic.b->size + (symbolic.c ? symbolic.c->size : 0);
  return symbolic.size <= kLargestExpression ? std::make_shared<SymbolicValue>(symbolic) : nullptr;
}

SymbolicPointer Dataflow::loaded(const ir::Op& op, const Loaded& source) {
  const uint8_t size = op.memory.size;
  SymbolicPointer symbolic;
  if (source.input) {
    symbolic = std::make_shared<SymbolicValue>(SymbolicValue{.op = {.opcode = Opcode::Load},
                                                             .value = source.value,
                                                             .input = *source.input,
                                                             .held = source.held,
                                                             .sequence = reads_++});
  } else if (const auto stored = size != 0 ? memory_.find(addressOf(op)) : memory_.end();
             stored != memory_.end() && stored->second.size >= size) {
    symbolic = stored->second.symbolic;
    if (symbolic->value != source.value || size < sizeof(uint32_t))
      symbolic = apply({.opcode = Opcode::And}, symbolic, constant(lowMask(size * 8U)));
  }
  if (!symbolic || symbolic->value != source.value) return nullptr;
  if (op.memory.fill != ir::Fill::SignTo32 && op.memory.fill != ir::Fill::SignTo64) return symbolic;
  const ir::Width width = op.memory.fill == ir::Fill::SignTo32 ? ir::Width::Bits32 : ir::Width::Bits64;
  return apply({.opcode = Opcode::SignExtend, .width = width, .size = size}, symbolic, constant(0));
}

void Dataflow::store(const ir::Op& op) {
  const GuestAddress address = addressOf(op);
  memory_.erase(memory_.lower_bound(address), memory_.lower_bound(std::max(address, address + op.memory.size)));
  if (SymbolicPointer symbolic = symbolicOf(op.b)) memory_[address] = {std::move(symbolic), op.memory.size};
}

bool Dataflow::step(const ir::Packet& packet, const machine::CpuState& state, const Loader& load) {
  values_.clear();
  symbolic_.clear();
  for (const ir::Op& op : packet.ops) {
    const uint64_t a = valueOf(op.a), b = valueOf(op.b);
    uint64_t value = 0;
    SymbolicPointer symbolic;
    if (op.opcode == Opcode::Constant) {
      value = op.immediate;
    } else if (op.opcode == Opcode::Read) {
      value = state[op.reg];
      // A register that changed outside the IR, as at a trap, no longer matches its expression.
      const auto known = registers_.find(op.reg);
      if (known != registers_.end() && known->second && known->second->value == value) symbolic = known->second;
    } else if (op.opcode >= Opcode::Add && op.opcode <= Opcode::Select) {
      value = op.opcode != Opcode::Select ? ir::evaluateInteger(op, a, b) : a != 0 ? b : valueOf(op.c);
      symbolic = combine(op, value);
    } else if (op.opcode == Opcode::Call) {
      value = op.function(a, b, valueOf(op.c));
    } else if (op.opcode == Opcode::Load || op.opcode == Opcode::System) {
      const std::optional<Loaded> source =
          load(op.opcode == Opcode::Load ? addressOf(op) : GuestAddress{}, op.memory.size);
      if (!source) return false;
      value = op.opcode == Opcode::Load ? ir::filled(source->value, op.memory) : source->value;
      symbolic = loaded(op, *source);
    }
    values_.push_back(value);
    symbolic_.push_back(std::move(symbolic));
  }
  for (const ir::Op& op : packet.ops) {
    if (op.opcode == Opcode::Write) registers_[op.reg] = symbolicOf(op.a);
    if (op.opcode == Opcode::Store) store(op);
  }
  return true;
}

void Dataflow::forget() {
  registers_.clear();
  memory_.clear();
}

}  // namespace stickler::run
