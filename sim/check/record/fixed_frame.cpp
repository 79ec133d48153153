#include "check/record/fixed_frame.h"

#include <algorithm>

#include "support/bits.h"

namespace stickler::check {
namespace {

using ir::Opcode;
using Offset = std::optional<int64_t>;

/// In a deeper frame, a compiler may reach one variable from the address of another, to keep its offsets short.
constexpr int64_t kDeepestWithPointers = 256;

/// Where the registers that a frame is reached from point to.
struct Bases {
  int64_t stackPointer = 0;
  std::optional<std::pair<ir::Register, int64_t>> framePointer;

  bool operator==(const Bases&) const = default;
  auto depth() const { return std::pair(-stackPointer, framePointer.has_value()); }
};

struct FrameAccess {
  GuestAddress pc{};
  int64_t offset = 0, size = 0;
};

bool overlaps(const FixedFrame::Slot& slot, int64_t offset, int64_t size) {
  return offset < slot.offset + static_cast<int64_t>(slot.piece->extent.size) && slot.offset < offset + size;
}

/// Follows the bases along every path of a function. Whatever gives false has met something irregular.
class Survey {
 public:
  Survey(const image::Function& function, machine::Hart& hart, const Build& build, const CallStack& stack)
      : function_(function), hart_(hart), traits_(hart.traits()), build_(build), stack_(stack) {}

  std::optional<FixedFrame> finish() && {
    if (!followAll() || !placeLocals() || !std::ranges::all_of(taken_, [&](int64_t at) { return isHarmless(at); }))
      return std::nullopt;
    for (const auto& [pc, visit] : visits_) frame_.steps[pc] = {visit.bases.stackPointer};
    for (const FrameAccess& access : accesses_) {
      if (!isVolatile(access.offset, access.size)) continue;
      // A VLIW packet can make a frame and store into it at once, before the variable's scope begins.
      if (visits_.at(access.pc).bases.stackPointer != body_.stackPointer) return std::nullopt;
      frame_.steps[access.pc].accessesSlot = true;
    }
    return std::move(frame_);
  }

 private:
  struct Visit {
    Bases bases;
    GuestAddress next{};
  };

  bool followAll() {
    if (!followFrom(function_.entry, {})) return false;
    // What no direct jump leads to is a switch's case or a landing pad, and both lie in the body.
    for (const AddressRange& range : function_.code) {
      for (GuestAddress pc = range.base; pc < range.end(); pc = visits_.at(pc).next) {
        if (!visits_.contains(pc) && !followFrom(pc, body_)) return false;
      }
    }
    return true;
  }

  bool followFrom(GuestAddress start, const Bases& first) {
    for (pending_.emplace_back(start, first); !pending_.empty();) {
      auto [pc, bases] = pending_.back();
      pending_.pop_back();
      const auto [visit, isNew] = visits_.try_emplace(pc, Visit{bases});
      if (visit->second.bases != bases) return false;
      if (!isNew) continue;
      if (bases.depth() > body_.depth()) body_ = bases;
      const ir::Packet packet = hart_.lift(pc);
      visit->second.next = packet.next();
      if (packet.size == 0 || !run(packet, bases) || !leave(packet, bases)) return false;
    }
    return true;
  }

  bool run(const ir::Packet& packet, Bases& bases) {
    std::vector<Offset> values;
    const auto offsetIn = [&](ir::Value value) { return value == ir::Value::None ? Offset{} : values[raw(value)]; };
    for (const ir::Op& op : packet.ops) {
      const Offset a = offsetIn(op.a), b = offsetIn(op.b), c = offsetIn(op.c);
      Offset& result = values.emplace_back();
      if (op.opcode == Opcode::Read) {
        result = offsetOf(op.reg, bases);
      } else if (op.opcode == Opcode::Write) {
        if (!write(packet, op.reg, a, bases)) return false;
      } else if (op.opcode == Opcode::Load || op.opcode == Opcode::Store) {
        if (a) accesses_.push_back({packet.pc, *a + signExtend(op.immediate, ir::bitsOf(op.width)), op.memory.size});
        if (b) taken_.push_back(*b);
      } else if (a && (op.opcode == Opcode::Add || op.opcode == Opcode::Sub) &&
                 packet.definition(op.b).opcode == Opcode::Constant) {
        const int64_t step = signExtend(packet.definition(op.b).immediate, 32);
        result = op.opcode == Opcode::Add ? *a + step : *a - step;
      } else if ((a || b || c) && op.opcode != Opcode::Compare && op.opcode != Opcode::TrapIf) {
        return false;
      }
    }
    return true;
  }

  bool write(const ir::Packet& packet, ir::Register reg, Offset value, Bases& bases) {
    if (reg == traits_.stackPointer) {
      bases.stackPointer = value.value_or(0);
      return value.has_value();
    }
    if (bases.framePointer && bases.framePointer->first == reg) bases.framePointer.reset();
    if (!value) return true;
    const image::FrameRule* rule = build_.callFrames.ruleAt(packet.next());
    if (rule != nullptr && stack_.slotOf(rule->baseRegister) == reg && rule->offset == -*value) {
      bases.framePointer = {reg, *value};
    } else {
      taken_.push_back(*value);
    }
    return true;
  }

  bool leave(const ir::Packet& packet, const Bases& bases) {
    const auto writesLink = [&](const ir::Op& op) {
      return op.opcode == Opcode::Write && op.reg == traits_.returnAddress;
    };
    bool fallsThrough = true;
    for (const ir::Exit& exit : packet.exits) {
      if (exit.kind == ir::ExitKind::Call) {
        // Another link register calls outlined code, which works on its caller's frame.
        if (std::ranges::none_of(packet.ops, writesLink)) return false;
        continue;
      }
      fallsThrough &= exit.conditional();
      if (!exit.indirect() && image::anyContains(function_.code, exit.target)) {
        pending_.emplace_back(exit.target, bases);
      } else if ((!exit.indirect() || exit.kind == ir::ExitKind::Return) && bases.stackPointer != 0) {
        return false;
      }
    }
    if (fallsThrough && image::anyContains(function_.code, packet.next())) pending_.emplace_back(packet.next(), bases);
    return true;
  }

  Offset offsetOf(std::optional<ir::Register> reg, const Bases& bases) const {
    if (reg == traits_.stackPointer) return bases.stackPointer;
    return bases.framePointer && bases.framePointer->first == reg ? Offset(bases.framePointer->second) : std::nullopt;
  }

  bool placeLocals() {
    for (const image::LocalVariable& variable : function_.locals) {
      for (const image::Piece& piece : variable.pieces) {
        const Offset base =
            piece.base == image::Piece::Base::Frame ? 0 : offsetOf(stack_.slotOf(piece.dwarfRegister), body_);
        if (!base && variable.layout->hasVolatile) return false;
        if (!base) continue;
        const FixedFrame::Slot slot{&variable, &piece, *base + static_cast<int64_t>(piece.displacement)};
        (variable.layout->hasVolatile ? frame_.slots : plain_).push_back(slot);
      }
    }
    return true;
  }

  bool isVolatile(int64_t offset, int64_t size) const {
    return std::ranges::any_of(frame_.slots, [&](const auto& slot) { return overlaps(slot, offset, size); });
  }

  /// A pointer that walks over an array may start outside it, so only scalars are safe from a neighbour's address.
  bool isHarmless(int64_t pointer) const {
    return -body_.stackPointer <= kDeepestWithPointers && !isVolatile(pointer, 1) &&
           std::ranges::all_of(frame_.slots, [](const auto& slot) { return slot.variable->layout->isScalar(); }) &&
           std::ranges::any_of(plain_, [&](const auto& slot) { return overlaps(slot, pointer, 1); });
  }

  const image::Function& function_;
  machine::Hart& hart_;
  const machine::HartTraits& traits_;
  const Build& build_;
  const CallStack& stack_;

  std::vector<std::pair<GuestAddress, Bases>> pending_;
  std::unordered_map<GuestAddress, Visit> visits_;
  /// Once the prologue is over.
  Bases body_;
  std::vector<FrameAccess> accesses_;
  /// The addresses in the frame that go anywhere but to a base.
  std::vector<int64_t> taken_;
  std::vector<FixedFrame::Slot> plain_;
  FixedFrame frame_;
};

}  // namespace

std::optional<FixedFrame> findFixedFrame(const image::Function& function, machine::Hart& hart, const Build& build,
                                         const CallStack& stack) {
  return Survey(function, hart, build, stack).finish();
}

}  // namespace stickler::check
