#include "run/wait_solver.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ir/integer.h"

namespace stickler::run {
namespace {

using ir::Condition;
using ir::Opcode;

template <typename Read>
uint64_t evaluate(const SymbolicValue& symbolic, const Read& read) {
  if (symbolic.op.opcode == Opcode::Constant) return symbolic.value;
  if (symbolic.op.opcode == Opcode::Load) return zeroExtend(read(symbolic), symbolic.input.size * 8U);
  const uint64_t a = evaluate(*symbolic.a, read);
  if (symbolic.op.opcode == Opcode::Select) return evaluate(a != 0 ? *symbolic.b : *symbolic.c, read);
  return ir::evaluateInteger(symbolic.op, a, evaluate(*symbolic.b, read));
}

/// The bits of one operand that can change these bits of the result.
uint64_t bitsNeeded(const SymbolicValue& symbolic, bool isFirst, uint64_t bits) {
  const ir::Op& op = symbolic.op;
  const SymbolicValue& other = isFirst ? *symbolic.b : *symbolic.a;
  const bool isFixed = other.op.opcode == Opcode::Constant, byFixedAmount = isFirst && isFixed;
  const unsigned width = ir::bitsOf(op.width), amount = other.value % width;
  const uint64_t all = lowMask(width), sign = uint64_t{1} << (width - 1);
  bits &= all;
  if (bits == 0) return 0;
  switch (op.opcode) {
    case Opcode::And: return isFixed ? bits & other.value : bits;
    case Opcode::Or: return isFixed ? bits & ~other.value : bits;
    case Opcode::Xor: return bits;
    case Opcode::Add:
    case Opcode::Sub: return isFixed && other.value == 0 ? bits : lowMask(std::bit_width(bits));
    case Opcode::ShiftLeft: return byFixedAmount ? bits >> amount : all;
    case Opcode::ShiftRight: return byFixedAmount ? (bits << amount) & all : all;
    case Opcode::ShiftRightSigned:
      return byFixedAmount ? ((bits << amount) & all) | (bits > all >> amount ? sign : 0) : all;
    case Opcode::SignExtend:
      return zeroExtend(bits, op.size * 8U) | (bits > lowMask(op.size * 8U) ? uint64_t{1} << (op.size * 8U - 1) : 0);
    case Opcode::Compare: {
      const bool isSigned = op.condition == Condition::Less || op.condition == Condition::GreaterEqual;
      return isSigned && byFixedAmount && other.value == 0 ? sign : all;
    }
    default: return all;
  }
}

/// What a condition is made of.
struct ConditionParts {
  struct Use {
    uint64_t bits = 0;
    const SymbolicValue* latest = nullptr;
    bool isReadTwice = false, hasChanged = false;
  };

  explicit ConditionParts(const SymbolicValue& condition) { visit(condition, UINT64_MAX); }

  void visit(const SymbolicValue& symbolic, uint64_t bits) {
    const ir::Op& op = symbolic.op;
    if (op.opcode == Opcode::Constant) {
      constants.insert(symbolic.value);
    } else if (op.opcode == Opcode::Load) {
      Use& use = uses[symbolic.input];
      use.bits |= zeroExtend(bits, symbolic.input.size * 8U);
      use.isReadTwice |= use.latest != nullptr && use.latest != &symbolic;
      use.hasChanged |= use.latest != nullptr && use.latest->value != symbolic.value;
      if (use.latest == nullptr || use.latest->sequence < symbolic.sequence) use.latest = &symbolic;
    } else {
      if (ir::isShift(op.opcode)) shifts.insert(symbolic.b->value % ir::bitsOf(op.width));
      const bool isOrdered =
          op.opcode == Opcode::Compare && op.condition != Condition::Equal && op.condition != Condition::NotEqual;
      hasOrder |= isOrdered;
      visit(*symbolic.a, bitsNeeded(symbolic, true, bits));
      visit(*symbolic.b, bitsNeeded(symbolic, false, bits));
      if (symbolic.c) visit(*symbolic.c, bits);
    }
  }

  std::map<Input, Use> uses;
  std::set<uint64_t> constants, shifts{0};
  bool hasOrder = false;
};

class Solver {
 public:
  explicit Solver(const SymbolicValue& condition) : condition_(condition), parts_(condition) {
    for (const auto& [input, use] : parts_.uses) {
      values_[input] = use.latest->value;
      for (uint64_t bits = use.bits; bits != 0; bits &= bits - 1) free_.emplace_back(input, bits & -bits);
    }
  }

  std::vector<RequiredBits> solve() {
    if (!tryFewBits() && !tryConstants()) return {};
    std::vector<RequiredBits> requirements;
    for (const auto& [input, use] : parts_.uses) {
      // The bits that were changed, and those that must stay as they are.
      uint64_t bits = values_[input] ^ use.latest->value;
      for (const auto& [owner, bit] : free_) {
        if (owner != input) continue;
        values_[input] ^= bit;
        if (!isSolved()) bits |= bit;
        values_[input] ^= bit;
      }
      if (values_[input] != use.latest->value)
        requirements.push_back({input, bits, values_[input] & bits, use.latest->value, use.latest->held});
    }
    return requirements;
  }

 private:
  bool isSolved() const {
    const uint64_t result = evaluate(condition_, [this](const SymbolicValue& read) { return values_.at(read.input); });
    return (result != 0) != (condition_.value != 0);
  }

  bool flipSome(size_t first, size_t count) {
    if (count == 0) return isSolved();
    for (size_t index = first; index + count <= free_.size(); ++index) {
      const auto& [input, bit] = free_[index];
      values_[input] ^= bit;
      if (flipSome(index + 1, count - 1)) return true;
      values_[input] ^= bit;
    }
    return false;
  }

  /// Every value of a narrow field, and single bits of a wide one.
  bool tryFewBits() {
    constexpr size_t kNarrow = 12;
    for (size_t count = 1; count <= (free_.size() <= kNarrow ? free_.size() : 1); ++count) {
      if (flipSome(0, count)) return true;
    }
    return false;
  }

  /// A wide field is compared with a number that the code has, give or take one and a shift.
  bool tryConstants() {
    std::vector<uint64_t> guesses;
    for (const uint64_t constant : parts_.constants) {
      for (const uint64_t shift : parts_.shifts) {
        for (const uint64_t near : {constant, -constant, constant + 1, constant - 1, ~constant})
          guesses.insert(guesses.end(), {near << shift, near >> shift});
      }
    }
    guesses.insert(guesses.end(), {UINT64_MAX, 0});
    return std::ranges::any_of(guesses, [this](uint64_t guess) {
      for (const auto& [input, use] : parts_.uses)
        values_[input] = (use.latest->value & ~use.bits) | (guess & use.bits);
      return isSolved();
    });
  }

  const SymbolicValue& condition_;
  const ConditionParts parts_;
  std::map<Input, uint64_t> values_;
  /// The bits that can matter.
  std::vector<std::pair<Input, uint64_t>> free_;
};

}  // namespace

std::vector<RequiredBits> solve(const SymbolicValue& condition) { return Solver(condition).solve(); }

std::optional<Advance> solveAsCounter(const SymbolicValue& condition,
                                      const std::function<std::vector<int>(Input)>& directions) {
  constexpr int kNarrowestCounter = 8;
  const ConditionParts parts(condition);
  std::optional<Advance> nearest;
  for (const auto& [input, use] : parts.uses) {
    if (!use.isReadTwice && (!parts.hasOrder || std::popcount(use.bits) < kNarrowestCounter)) continue;
    const auto flipsAfter = [&, latest = use.latest](int64_t distance) {
      const uint64_t result =
          evaluate(condition, [&](const SymbolicValue& read) { return read.value + (&read == latest ? distance : 0); });
      return (result != 0) != (condition.value != 0);
    };
    // A wait also ends if the counter goes the wrong way, as a difference wraps round: `now - start < n` at the first
    // tick, and `(int)(now - end) < 0` after half the counter's range. Any other distance is more believable.
    std::optional<Advance> found;
    std::pair<int, unsigned> leastDoubt;
    for (const int direction : directions(input)) {
      unsigned power = 0;
      const unsigned limit = std::min(input.size * 8U, 63U);
      while (power < limit && !flipsAfter(direction * (int64_t{1} << power))) ++power;
      const std::pair doubt(power + 1 >= limit ? 2 : power == 0 ? 1 : 0, power);
      if (power == limit || (found && doubt >= leastDoubt)) continue;
      found = {input, direction * (int64_t{1} << power)};
      leastDoubt = doubt;
    }
    // Of a wide counter's two halves, the lower one has further to go.
    if (found && (!nearest || std::abs(found->distance) > std::abs(nearest->distance))) nearest = found;
  }
  return nearest;
}

std::optional<Reread> findReread(const SymbolicValue& condition) {
  const ConditionParts parts(condition);
  if (parts.hasOrder || parts.uses.size() != 1 || !parts.uses.begin()->second.isReadTwice) return std::nullopt;
  return Reread{parts.uses.begin()->first, parts.uses.begin()->second.hasChanged};
}

uint64_t shapeOf(const SymbolicValue& condition) {
  uint64_t hash = 0;
  for (const auto& [input, use] : ConditionParts(condition).uses)
    hash = (hash * 1'000'003 + raw(input.address)) * 1'000'003 + use.bits;
  return hash;
}

std::vector<RequiredBits> solveEndlessPoll(machine::Machine& machine, machine::Hart& hart) {
  // Twice round the longest loop that counts as a poll, on a copy of the state.
  constexpr unsigned kSteps = 2048;
  const auto state = std::make_unique<machine::CpuState>(machine.state);
  std::map<GuestAddress, uint8_t> stored;
  const Dataflow::Loader load = [&](GuestAddress address, uint8_t size) -> std::optional<Dataflow::Loaded> {
    if (const auto* attached = machine.deviceAt(address)) {
      const uint64_t offset = address - attached->range.base;
      const auto value = attached->device->isSteady(offset) ? attached->device->read(offset, size) : std::nullopt;
      return value ? std::optional(Dataflow::Loaded{*value, Input{address, size}}) : std::nullopt;
    }
    Dataflow::Loaded memory;
    const std::span bytes(reinterpret_cast<uint8_t*>(&memory.value), size);
    machine.memory.peek(address, bytes);
    for (uint8_t byte = 0; byte < size; ++byte) {
      if (stored.contains(address + byte)) bytes[byte] = stored[address + byte];
    }
    return memory;
  };
  Dataflow flow;
  for (unsigned step = 0; step < kSteps; ++step) {
    const ir::Packet packet = hart.lift(state->pc);
    if (!flow.step(packet, *state, load)) break;
    for (const ir::Op& op : packet.ops) {
      if (op.opcode == Opcode::Write) (*state)[op.reg] = flow.valueOf(op.a);
      for (uint8_t byte = 0; op.opcode == Opcode::Store && byte < op.memory.size; ++byte)
        stored[flow.addressOf(op) + byte] = bitField(flow.valueOf(op.b), 8U * byte, 8);
    }
    state->pc = packet.next();
    for (const ir::Exit& exit : packet.exits) {
      if (const SymbolicPointer condition = flow.symbolicOf(exit.condition)) {
        if (std::vector<RequiredBits> requirements = solve(*condition); !requirements.empty()) return requirements;
      }
      if (exit.conditional() && flow.valueOf(exit.condition) == 0) continue;
      state->pc = exit.indirect() ? GuestAddress{flow.valueOf(exit.computedTarget)} : exit.target;
      break;
    }
  }
  return {};
}

}  // namespace stickler::run
