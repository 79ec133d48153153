#include "check/record/fixed_frame.h"

#include <algorithm>
#include <map>

#include "support/bits.h"

namespace stickler::check {
namespace {

using ir::Opcode;
using Offset = std::optional<int64_t>;

/// In a deeper frame, even a scalar may be too far from a base for the offset to fit in an instruction.
constexpr int64_t kDeepestDirect = 2000;

/// The registers that are known to point into the frame, and where.
using Pointers = std::map<ir::Register, int64_t>;

/// Something that a packet does with an address in the frame.
struct FrameUse {
  enum class Kind : uint8_t {
    Access,
    /// It goes to memory, or to a register that is no base.
    Copy,
    /// A register is moved on from it, as in a loop.
    Step,
    /// A variable is added to it.
    Index,
    Other,
  };

  Kind kind{};
  GuestAddress pc{};
  int64_t offset = 0, size = 1;
};

bool anyOverlaps(const std::vector<FixedFrame::Slot>& slots, const FrameUse& use) {
  return std::ranges::any_of(slots, [&](const FixedFrame::Slot& slot) {
    return use.offset < slot.offset + static_cast<int64_t>(slot.piece->extent.size) &&
           slot.offset < use.offset + use.size;
  });
}

/// It takes its frame down and returns, but only on a condition.
bool mayPop(const ir::Packet& packet, ir::Register stackPointer) {
  const auto returnsIf = [](const ir::Exit& exit) { return exit.kind == ir::ExitKind::Return && exit.conditional(); };
  const auto pops = [&](const ir::Op& op) { return op.opcode == Opcode::Write && op.reg == stackPointer; };
  return std::ranges::any_of(packet.exits, returnsIf) && std::ranges::any_of(packet.ops, pops);
}

/// Follows the pointers along every path of a function. Whatever gives false has met something irregular.
class FrameSurvey {
 public:
  FrameSurvey(const image::Function& function, machine::Hart& hart, const Build& build, const CallStack& stack)
      : function_(function),
        hart_(hart),
        stackPointer_(hart.traits().stackPointer),
        build_(build),
        stack_(stack),
        body_{{stackPointer_, 0}} {}

  std::optional<FixedFrame> finish() && {
    if (!followAll() || !placeLocals()) return std::nullopt;
    frame_.stackPointer = body_.at(stackPointer_);
    for (const FrameUse& use : uses_) {
      const bool isAccess = use.kind == FrameUse::Kind::Access;
      if (!(isAccess ? anyOverlaps(frame_.slots, use) : mayExpose(use))) continue;
      FixedFrame::Step& step = frame_.steps.at(use.pc);
      // A VLIW packet can make a frame and store into it at once, before the variable's scope begins.
      if (isAccess && step.stackPointer != frame_.stackPointer) return std::nullopt;
      (isAccess ? step.accessesSlot : step.exposesSlot) = true;
    }
    return std::move(frame_);
  }

 private:
  struct Visit {
    Pointers pointers;
    GuestAddress next{};
  };

  bool followAll() {
    if (!followFrom(function_.entry, body_)) return false;
    // What no direct jump leads to is a switch's case or a landing pad, and both lie in the body.
    for (const AddressRange& range : function_.code) {
      for (GuestAddress pc = range.base; pc < range.end(); pc = visits_.at(pc).next) {
        if (!visits_.contains(pc) && !followFrom(pc, body_)) return false;
      }
    }
    return true;
  }

  bool followFrom(GuestAddress start, const Pointers& first) {
    for (pending_.emplace_back(start, first); !pending_.empty();) {
      auto [pc, pointers] = std::move(pending_.back());
      pending_.pop_back();
      const auto [visit, isNew] = visits_.try_emplace(pc, Visit{pointers});
      const auto differs = [&other = pointers](const auto& known) {
        return offsetIn(other, known.first) != known.second;
      };
      const auto baseDiffers = [&, &other = pointers](const auto& base) {
        return offsetIn(other, base.first) != offsetIn(visit->second.pointers, base.first);
      };
      if (std::ranges::any_of(body_, baseDiffers)) return false;
      if (std::erase_if(visit->second.pointers, differs) == 0 && !isNew) continue;
      pointers = visit->second.pointers;
      const ir::Packet packet = hart_.lift(pc);
      visit->second.next = packet.next();
      frame_.steps[pc].stackPointer = pointers.at(stackPointer_);
      if (packet.size == 0 || !run(packet, pointers) || !leave(packet, pointers)) return false;
    }
    return true;
  }

  bool run(const ir::Packet& packet, Pointers& pointers) {
    std::vector<Offset> values;
    const auto offsetOf = [&](ir::Value value) { return value == ir::Value::None ? Offset{} : values[raw(value)]; };
    const auto note = [&](FrameUse::Kind kind, std::initializer_list<Offset> offsets) {
      for (const Offset& offset : offsets) {
        if (offset) uses_.push_back({kind, packet.pc, *offset});
      }
    };
    const auto isBase = [&](const ir::Op& op, Opcode opcode) { return op.opcode == opcode && body_.contains(op.reg); };
    const bool keepsBases = mayPop(packet, stackPointer_);
    for (const ir::Op& op : packet.ops) {
      const Offset a = offsetOf(op.a), b = offsetOf(op.b), c = offsetOf(op.c);
      Offset& result = values.emplace_back();
      // Only the path on which it stays is left to follow.
      if (keepsBases &&
          (isBase(op, Opcode::Write) || (op.opcode == Opcode::Select && isBase(packet.definition(op.c), Opcode::Read))))
        continue;
      if (op.opcode == Opcode::Read) {
        result = offsetIn(pointers, op.reg);
      } else if (op.opcode == Opcode::Write) {
        if (!write(packet, op, a, pointers)) return false;
      } else if (op.opcode == Opcode::Load || op.opcode == Opcode::Store) {
        if (a) uses_.push_back({FrameUse::Kind::Access, packet.pc, *a + signExtend(op.immediate, 32), op.memory.size});
        note(FrameUse::Kind::Copy, {b});
      } else if (op.opcode != Opcode::Add && op.opcode != Opcode::Sub) {
        if (op.opcode == Opcode::Compare || op.opcode == Opcode::TrapIf) continue;
        note(op.opcode == Opcode::Select ? FrameUse::Kind::Copy : FrameUse::Kind::Other, {a, b, c});
      } else if (a && packet.definition(op.b).opcode == Opcode::Constant) {
        const int64_t step = signExtend(packet.definition(op.b).immediate, 32);
        result = op.opcode == Opcode::Add ? *a + step : *a - step;
      } else {
        note(FrameUse::Kind::Index, {a, b});
      }
    }
    return true;
  }

  bool write(const ir::Packet& packet, const ir::Op& op, Offset value, Pointers& pointers) {
    if (!value) {
      pointers.erase(op.reg);
      return op.reg != stackPointer_;
    }
    pointers[op.reg] = *value;
    const image::FrameRule* rule = build_.callFrames.ruleAt(packet.next());
    if (op.reg == stackPointer_) {
      body_[op.reg] = std::min(body_[op.reg], *value);
    } else if (rule != nullptr && stack_.slotOf(rule->baseRegister) == op.reg && rule->offset == -*value) {
      body_[op.reg] = *value;
    } else {
      const ir::Op& sum = packet.definition(op.a);
      const bool steps = sum.a != ir::Value::None && packet.definition(sum.a).opcode == Opcode::Read &&
                         packet.definition(sum.a).reg == op.reg;
      uses_.push_back({steps ? FrameUse::Kind::Step : FrameUse::Kind::Copy, packet.pc, *value});
    }
    return true;
  }

  bool leave(const ir::Packet& packet, Pointers& pointers) {
    const auto writesLink = [&](const ir::Op& op) {
      return op.opcode == Opcode::Write && op.reg == hart_.traits().returnAddress;
    };
    FixedFrame::Step& step = frame_.steps[packet.pc];
    const bool hasFrame = pointers.at(stackPointer_) != 0;
    step.ends = !hasFrame && step.stackPointer != 0;
    bool fallsThrough = true;
    for (const ir::Exit& exit : packet.exits) {
      if (exit.kind == ir::ExitKind::Call) {
        // Another link register calls outlined code, which works on its caller's frame.
        if (std::ranges::none_of(packet.ops, writesLink)) return false;
        std::erase_if(pointers, [&](const auto& known) { return !outlastsCall(packet, known.first); });
        continue;
      }
      fallsThrough &= exit.conditional();
      if (!exit.indirect() && image::anyContains(function_.code, exit.target)) {
        pending_.emplace_back(exit.target, pointers);
      } else if (!exit.indirect() || exit.kind == ir::ExitKind::Return) {
        if (hasFrame && !mayPop(packet, stackPointer_)) return false;
        step.ends = true;
      }
    }
    if (fallsThrough && image::anyContains(function_.code, packet.next()))
      pending_.emplace_back(packet.next(), pointers);
    return true;
  }

  /// A function saves just those of its registers that its callees do.
  bool outlastsCall(const ir::Packet& call, ir::Register reg) const {
    const image::FrameRule* rule = build_.callFrames.ruleAt(call.pc);
    const auto isIt = [&](const auto& saved) { return stack_.slotOf(saved.first) == reg; };
    return body_.contains(reg) || (rule != nullptr && std::ranges::any_of(rule->saved, isIt));
  }

  static Offset offsetIn(const Pointers& pointers, std::optional<ir::Register> reg) {
    return reg && pointers.contains(*reg) ? Offset(pointers.at(*reg)) : std::nullopt;
  }

  bool placeLocals() {
    for (const image::LocalVariable& variable : function_.locals) {
      for (const image::Piece& piece : variable.pieces) {
        const Offset base =
            piece.base == image::Piece::Base::Frame ? 0 : offsetIn(body_, stack_.slotOf(piece.dwarfRegister));
        if (!base && variable.layout->hasVolatile) return false;
        if (!base) continue;
        const FixedFrame::Slot slot{&variable, &piece, *base + static_cast<int64_t>(piece.displacement)};
        (variable.layout->hasVolatile ? frame_.slots : plain_).push_back(slot);
      }
    }
    return true;
  }

  /// An array may be indexed, or walked, from an address outside it, such as its end. A scalar may not.
  bool mayExpose(const FrameUse& use) const {
    const bool hasAggregate =
        std::ranges::any_of(frame_.slots, [](const auto& slot) { return !slot.variable->layout->isScalar(); });
    const auto endsThere = [&](const FixedFrame::Slot& slot) {
      return !slot.variable->layout->isScalar() &&
             slot.offset + static_cast<int64_t>(slot.piece->extent.size) == use.offset;
    };
    const bool isPlain =
        !anyOverlaps(frame_.slots, use) && std::ranges::none_of(frame_.slots, endsThere) && anyOverlaps(plain_, use);
    switch (use.kind) {
      case FrameUse::Kind::Copy: return !isPlain;
      case FrameUse::Kind::Step: return !isPlain || hasAggregate;
      case FrameUse::Kind::Index: return hasAggregate || -frame_.stackPointer > kDeepestDirect;
      default: return true;
    }
  }

  const image::Function& function_;
  machine::Hart& hart_;
  const ir::Register stackPointer_;
  const Build& build_;
  const CallStack& stack_;

  std::vector<std::pair<GuestAddress, Pointers>> pending_;
  std::unordered_map<GuestAddress, Visit> visits_;
  /// The stack pointer and any frame pointer, once the prologue is over.
  Pointers body_;
  std::vector<FrameUse> uses_;
  std::vector<FixedFrame::Slot> plain_;
  FixedFrame frame_;
};

}  // namespace

std::optional<FixedFrame> findFixedFrame(const image::Function& function, machine::Hart& hart, const Build& build,
                                         const CallStack& stack) {
  return FrameSurvey(function, hart, build, stack).finish();
}

}  // namespace stickler::check
