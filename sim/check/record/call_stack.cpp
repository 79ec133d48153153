#include "check/record/call_stack.h"

#include <cstring>

#include "support/bits.h"

namespace stickler::check {

/// One function call after another, from the running one outwards.
class CallStack::Walk {
 public:
  explicit Walk(const CallStack& stack) : stack_(stack) { enter(stack.state_.pc, stack.stackPointer()); }

  GuestAddress pc() const { return pc_; }
  GuestAddress frame() const { return levels_[depth_].frame; }

  bool up() {
    const Level level = levels_[depth_];
    const std::optional<int64_t> slot = returnAddressSlot_;
    if (depth_ + 1 == levels_.size() || (!slot && depth_ != 0)) return false;
    const uint64_t returnAddress = slot ? load(level.frame + *slot) : stack_.addressIn(stack_.returnAddress_);
    if (returnAddress == 0) return false;
    ++depth_;
    // Without a rule, take it for a leaf that has no frame, as hand-written routines tend to be.
    enter(GuestAddress{returnAddress - 1}, level.rule != nullptr ? level.frame : stackPointer_);
    return true;
  }

  uint64_t value(uint16_t dwarfRegister) const {
    const std::optional<ir::Register> slot = stack_.slotOf(dwarfRegister);
    if (slot == stack_.stackPointer_) return raw(stackPointer_);
    for (size_t inner = depth_; inner-- != 0;) {
      const Level& level = levels_[inner];
      if (level.rule == nullptr) continue;
      if (const auto saved = level.rule->slotOf(dwarfRegister)) return load(level.frame + *saved);
    }
    return slot ? stack_.addressIn(*slot) : 0;
  }

 private:
  struct Level {
    const image::FrameRule* rule;
    GuestAddress frame;
  };

  void enter(GuestAddress pc, GuestAddress stackPointer) {
    pc_ = pc;
    stackPointer_ = stackPointer;
    const Rule& known = stack_.ruleAt(pc);
    const image::FrameRule* rule = known.frame;
    returnAddressSlot_ = known.returnAddress;
    levels_[depth_] = {rule, GuestAddress{rule != nullptr ? value(rule->baseRegister) + rule->offset : 0}};
  }

  uint64_t load(GuestAddress address) const {
    uint64_t word = 0;
    const auto readable = [&](GuestAddress at) { return (stack_.memory_.flagsAt(at) & machine::kReadable) != 0; };
    if (!readable(address)) return 0;
    if (readable(address + (sizeof word - 1))) {
      std::memcpy(&word, stack_.memory_.base() + raw(address), sizeof word);
    } else if (readable(address + (sizeof(uint32_t) - 1))) {
      std::memcpy(&word, stack_.memory_.base() + raw(address), sizeof(uint32_t));
    }
    return word & stack_.addressMask_;
  }

  const CallStack& stack_;
  std::array<Level, 8> levels_;
  size_t depth_ = 0;
  GuestAddress pc_{}, stackPointer_{};
  std::optional<int64_t> returnAddressSlot_;
};

CallStack::CallStack(run::Simulator& simulator, const Build& build)
    : build_(build),
      memory_(simulator.machine().memory),
      state_(simulator.machine().state),
      stackPointer_(simulator.hart().traits().stackPointer),
      returnAddress_(simulator.hart().traits().returnAddress),
      addressMask_(lowMask(ir::bitsOf(simulator.hart().traits().addressWidth))) {
  for (const machine::RegisterInfo& info : simulator.hart().registers()) {
    if (!info.dwarfNumber) continue;
    slots_.resize(std::max<size_t>(slots_.size(), *info.dwarfNumber + 1));
    slots_[*info.dwarfNumber] = info.slot;
    if (info.slot == returnAddress_) dwarfReturnAddress_ = *info.dwarfNumber;
  }
}

std::optional<ir::Register> CallStack::slotOf(uint16_t dwarfRegister) const {
  return dwarfRegister < slots_.size() ? slots_[dwarfRegister] : std::nullopt;
}

const CallStack::Rule& CallStack::ruleAt(GuestAddress pc) const {
  Rule& recent = recentRules_[(raw(pc) >> 1) % recentRules_.size()];
  if (recent.pc == pc) return recent;
  const image::FrameRule* rule = build_.callFrames.ruleAt(pc);
  return recent = {pc, rule, rule != nullptr ? rule->slotOf(dwarfReturnAddress_) : std::nullopt};
}

Effect CallStack::stamp() const {
  Walk walk(*this);
  Effect effect{.pc = state_.pc, .frame = walk.frame(), .retired = state_.retired, .cycles = state_.cycles};
  for (GuestAddress& caller : effect.callers) {
    if (!walk.up()) break;
    caller = walk.pc();
  }
  return effect;
}

GuestAddress CallStack::frame() const { return Walk(*this).frame(); }

bool CallStack::holds(GuestAddress address) const {
  if (address < stackPointer()) return false;
  Walk walk(*this);
  while (address >= walk.frame()) {
    if (!walk.up()) return false;
  }
  return true;
}

std::optional<GuestAddress> CallStack::callFrom(GuestAddress frame) const {
  for (Walk walk(*this); walk.up();) {
    if (walk.frame() == frame) return walk.pc();
  }
  return std::nullopt;
}

std::optional<CallStack::Local> CallStack::localAt(GuestAddress address) const {
  Walk walk(*this);
  do {
    const image::Function* function = build_.variables.functionAt(walk.pc());
    if (function == nullptr) continue;
    for (const image::LocalVariable& variable : function->locals) {
      for (const image::Piece& piece : variable.pieces) {
        const bool fromFrame = piece.base == image::Piece::Base::Frame;
        const GuestAddress base = fromFrame ? walk.frame() : GuestAddress{walk.value(piece.dwarfRegister)};
        const AddressRange range{base + piece.displacement, piece.extent.size};
        if (range.contains(address) && image::anyContains(variable.scope, walk.pc())) return Local{&variable, range};
      }
    }
  } while (walk.up());
  return std::nullopt;
}

}  // namespace stickler::check
