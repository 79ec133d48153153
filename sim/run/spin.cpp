#include "run/spin.h"

#include <algorithm>

#include "ir/integer.h"
#include "support/bits.h"

namespace stickler::run {
namespace {

constexpr uint64_t kLongestLoop = 1024, kLongestInterval = 1U << 30;
/// Typed input reaches a UART's interrupt only at a probe, so these must not be too far apart.
constexpr uint64_t kLongestIntervalWithInput = 1U << 25;
/// Accesses this close to the stack pointer are to locals.
constexpr uint64_t kFrameReach = 1U << 12;

}  // namespace

std::optional<Spin> SpinDetector::probe(uint32_t lines) {
  const machine::CpuState& state = machine_.state;
  if (!start_) {
    start_ = std::make_unique<machine::CpuState>(state);
    overwritten_.clear();
    spin_ = {};
  } else if (hasRepeated()) {
    backOff();
    return spin_;
  }
  nextProbe_ = state.retired + 1;
  const bool awaitsInterrupt = machine_.interrupts.earliest(lines) != kNever;
  if (awaitsInterrupt || state.retired - start_->retired > kLongestLoop || !inspect(engine_.currentPacket())) backOff();
  return std::nullopt;
}

void SpinDetector::abandonProbe() {
  if (start_) backOff();
}

void SpinDetector::backOff() {
  start_.reset();
  const bool awaitsInput = !machine_.receivers.empty() && hart_.enabledInterrupts() != 0;
  nextProbe_ = machine_.state.retired +
               std::min(machine_.state.retired, awaitsInput ? kLongestIntervalWithInput : kLongestInterval);
}

uint8_t SpinDetector::byteAt(GuestAddress address) const {
  uint8_t value = 0;
  machine_.memory.peek(address, {&value, 1});
  return value;
}

bool SpinDetector::hasRepeated() const {
  const machine::CpuState& state = machine_.state;
  return state.pc == start_->pc && state.registers == start_->registers && state.vectors == start_->vectors &&
         state.floatControls == start_->floatControls &&
         std::ranges::all_of(overwritten_, [&](const auto& byte) { return byteAt(byte.first) == byte.second; });
}

/// Works out the addresses that the packet is about to use. False if it may do what the state does not show.
bool SpinDetector::inspect(const ir::Packet& packet) {
  std::vector<uint64_t> values;
  const auto valueOf = [&](ir::Value value) { return value == ir::Value::None ? 0 : values[raw(value)]; };
  for (const ir::Op& op : packet.ops) {
    const uint64_t a = valueOf(op.a), b = valueOf(op.b), c = valueOf(op.c);
    uint64_t& result = values.emplace_back();
    switch (op.opcode) {
      case ir::Opcode::System: return false;
      case ir::Opcode::Constant: result = op.immediate; break;
      case ir::Opcode::Read: result = machine_.state[op.reg]; break;
      case ir::Opcode::Select: result = a != 0 ? b : c; break;
      case ir::Opcode::Call: result = op.function(a, b, c); break;
      case ir::Opcode::Load:
      case ir::Opcode::Store:
        if (op.c != ir::Value::None && c == 0) break;
        if (!inspectAccess(packet, op, GuestAddress{zeroExtend(a + op.immediate, ir::bitsOf(op.width))})) return false;
        break;
      default: result = ir::isPure(op.opcode) ? ir::evaluateInteger(op, a, b) : 0;
    }
  }
  return true;
}

bool SpinDetector::inspectAccess(const ir::Packet& packet, const ir::Op& op, GuestAddress address) {
  const Spin::Poll poll{packet.pc, address, op.memory.size};
  spin_.hasEffects |=
      !machine_.isPlain({address, poll.size}) || (machine_.observer().interestIn(packet) & machine::kAsIfWatched) != 0;
  if (const auto* attached = machine_.deviceAt(address)) {
    if (!spin_.poll || machine_.deviceAt(spin_.poll->address) == nullptr) spin_.poll = poll;
    return op.opcode == ir::Opcode::Load && attached->device->isSteady(address - attached->range.base);
  }
  if (op.opcode == ir::Opcode::Store) {
    for (uint8_t byte = 0; byte < poll.size; ++byte) overwritten_.emplace(address + byte, byteAt(address + byte));
  } else if (!spin_.poll && raw(address) - machine_.state[hart_.traits().stackPointer] > kFrameReach) {
    spin_.poll = poll;
  }
  return true;
}

}  // namespace stickler::run
