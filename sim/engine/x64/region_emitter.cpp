#include "engine/x64/region_emitter.h"

#include "engine/x64/block_emitter.h"
#include "engine/x64/emit_float.h"
#include "engine/x64/emit_prediction.h"
#include "engine/x64/thunks.h"

namespace stickler::engine::x64 {
namespace {

using ir::ExitKind;
using Node = Region::Node;
using namespace asmjit::x86::regs;

uint8_t assumptionsOf(const Region& region) {
  uint8_t assumptions = 0;
  for (const Node& node : region.nodes) {
    for (const ir::Packet& packet : std::span(node.block->packets).first(node.block->compilablePackets)) {
      for (const ir::Op& op : packet.ops) {
        if (op.opcode == ir::Opcode::Float) assumptions |= kAssumeHostFloat;
        if (op.opcode == ir::Opcode::RequireUnit)
          assumptions |= assumeEnabled(op.unit) | (op.dirties ? assumeDirty(op.unit) : 0);
      }
    }
  }
  return assumptions;
}

/// One way out of a node, with all that is known when it is taken.
struct Departure {
  const Node* node = nullptr;
  timing::ExitIndex index = 0;
  Facts facts;
  /// Without the edge's own cost.
  int64_t pending = 0;
  Location computedTarget;

  Block& block() const { return *node->block; }
  Edge& edge() const { return block().edges[index]; }
  const ir::Exit* exit() const { return block().exit(index); }
  bool is(ExitKind kind) const { return exit() != nullptr && exit()->kind == kind; }
  bool indirect() const { return exit() != nullptr && exit()->indirect(); }
  std::optional<size_t> successor() const { return node->successors[index]; }
  int64_t pendingAfter() const { return pending + counterDelta(edge().cost.cycles); }
};

/// Joins the code of a region's blocks: edges, calls, returns, and the ways in and out.
///
/// Static costs are added to the counter register as late as can be. Each node has a fixed amount that is still pending
/// when it starts, so most forward edges need no code at all.
class RegionEmitter {
 public:
  RegionEmitter(Runtime& runtime, const Region& region, const RegisterMap& registers, std::span<uint8_t> space)
      : code_(runtime, space),
        context_(runtime.context),
        region_(region),
        registers_(registers),
        standard_(runtime.standardMap),
        assumptions_(assumptionsOf(region)),
        starts_(region.nodes.size()) {
    for (size_t index = 0; index < starts_.size(); ++index) {
      const Node& node = region.nodes[index];
      starts_[index].label = code_.newLabel();
      if (node.isEntry || node.isRevisited) starts_[index].facts = node.required;
      if (node.isEntry || node.followsCheckpoint) starts_[index].pending = 0;
    }
  }

  EmittedRegion emit() {
    next_ = 0;
    emitEntry(0);
    for (size_t index = 0; index < starts_.size(); ++index) emitNode(index);
    next_.reset();
    for (size_t index = 0; index < starts_.size(); ++index) {
      for (const auto& [label, departure] : starts_[index].waiting) emitEdgeAt(label, departure);
      if (index != 0 && region_.nodes[index].isEntry) emitEntry(index);
    }
    result_.bytes = code_.finish();
    return std::move(result_);
  }

 private:
  struct Start {
    Label label;
    std::optional<Facts> facts;
    std::optional<int64_t> pending;
    /// Edges into the node that have code of their own, not yet emitted.
    std::vector<std::pair<Label, Departure>> waiting;
  };

  uint32_t siteAt(Block* block, const RegisterMap& registers, int64_t pending = 0, bool checkpoint = false) {
    return code_.addSite(
        {.position = {.block = block, .checkpoint = checkpoint}, .pending = pending, .registers = &registers});
  }

  void emitEntry(size_t index) {
    Block* block = region_.nodes[index].block;
    result_.entries.emplace_back(block, code_.here());
    if (assumptions_ != 0) {
      code_.test(code_.near(code_.frame.failedAssumptions), assumptions_);
      code_.jnz(code_.coldRequest(Service::Leave, siteAt(block, standard_)));
    }
    if (region_.tier == Tier::Profiled) {
      code_.mov(rcx, asmjit::imm(&block->heat));
      code_.sub(x86::dword_ptr(rcx), 1);
      code_.jz(code_.coldRequest(Service::Hot, siteAt(block, standard_)));
    }
    switchRegisters(standard_, registers_);
    emitArrival(index, {});
  }

  void switchRegisters(const RegisterMap& from, const RegisterMap& to) {
    for (size_t index = 0; index < from.bindings.size(); ++index) {
      const RegisterMap::Binding& old = from.bindings[index];
      if (old.guest == to.bindings[index].guest) continue;
      if (old.written) code_.move(code_.slot(context_.state[old.guest]), old.host);
      code_.move(old.host, code_.slot(context_.state[to.bindings[index].guest]));
    }
  }

  void emitNode(size_t index) {
    const Node& node = region_.nodes[index];
    Start& start = starts_[index];
    if (!fallsThrough_ && !start.waiting.empty()) {
      // One edge can have its code just before the node, and so save a jump.
      const auto hottest =
          std::ranges::max_element(start.waiting, {}, [](const auto& way) { return way.second.edge().count; });
      const auto [label, departure] = *hottest;
      start.waiting.erase(hottest);
      emitEdgeAt(label, departure);
    }
    if (node.loopEnd) code_.align(asmjit::AlignMode::kCode, 16);
    code_.bind(start.label);
    next_ = index + 1;
    fallsThrough_ = false;

    BlockEmitter block(code_, registers_, *node.block, *start.facts, *start.pending);
    block.emitPackets(region_.tier == Tier::Optimised);
    const auto compiled = static_cast<uint32_t>(node.block->compilablePackets);
    if (compiled == node.block->packets.size()) return emitExits(node, block);
    code_.request(
        Service::Leave,
        code_.addSite({.position = {node.block, compiled}, .pending = block.pending, .registers = &registers_}));
  }

  void emitExits(const Node& node, BlockEmitter& block) {
    const auto departure = [&](timing::ExitIndex index) {
      const ir::Exit* exit = node.block->exit(index);
      const Departure way{&node, index, block.facts, block.pending,
                          exit != nullptr ? block.at(exit->computedTarget) : Location{}};
      announce(way);
      return way;
    };
    const auto conditional = [&](timing::ExitIndex index) {
      return node.block->exit(index) != nullptr && node.block->exit(index)->conditional();
    };
    timing::ExitIndex index = 0;
    for (; conditional(index); ++index) {
      const x86::CondCode condition = block.test(node.block->exit(index)->condition);
      if (conditional(index + 1) || !belongsInLine(node, index, index + 1)) {
        code_.j(condition, labelFor(departure(index)));
        continue;
      }
      code_.j(x86::negateCond(condition), labelFor(departure(index + 1)));
      break;
    }
    emitEdge(departure(index));
  }

  /// Of two edges, the one whose code follows the branch costs one jump less.
  bool belongsInLine(const Node& node, timing::ExitIndex edge, timing::ExitIndex other) const {
    const auto merit = [&](timing::ExitIndex index) {
      return node.block->edges[index].count * (node.successors[index] == next_ ? 2 : 1);
    };
    return merit(edge) > merit(other);
  }

  /// Tells the successor what this edge knows. Its code may come later, but the successor's must agree with it.
  void announce(const Departure& way) {
    if (!way.successor()) return;
    const Node& node = region_.nodes[*way.successor()];
    Start& start = starts_[*way.successor()];
    if (!start.pending) start.pending = way.pendingAfter();
    if (node.isEntry || node.isRevisited) return;
    const Facts known = way.is(ExitKind::Call) ? Facts{} : way.facts;
    start.facts ? start.facts->meet(known) : void(start.facts = known);
  }

  Label labelFor(const Departure& way) {
    if (!way.successor()) return code_.cold([this, way] { emitEdge(way); });
    Start& start = starts_[*way.successor()];
    const bool needsCode = way.edge().checkpoint || context_.state.countsEvents ||
                           way.pendingAfter() != *start.pending || predicts(context_, way.block(), way.index) ||
                           !establishes(way.facts, *way.successor());
    return needsCode ? start.waiting.emplace_back(code_.newLabel(), way).first : start.label;
  }

  void emitEdgeAt(const Label& label, const Departure& way) {
    code_.bind(label);
    emitEdge(way);
  }

  void emitEdge(const Departure& way) {
    if (way.indirect()) code_.move(locationOf(rax), way.computedTarget);
    if (region_.tier == Tier::Profiled) emitProfile(way);
    const auto last = static_cast<uint32_t>(way.block().packets.size() - 1);
    emitPrediction(code_, way.index,
                   {.position = {&way.block(), last}, .pending = way.pending, .registers = &registers_});
    if (context_.state.countsEvents) emitEventCounts(way);
    if (!way.successor() || way.is(ExitKind::Call)) return emitDeparture(way);

    const size_t successor = *way.successor();
    Block* target = region_.nodes[successor].block;
    if (way.indirect()) {
      code_.mov(rcx, raw(target->start()));
      code_.cmp(rax, rcx);
      code_.jne(code_.cold([this, way] { emitDeparture(way); }));
    }
    const int64_t due = way.pendingAfter() - *starts_[successor].pending;
    if (!way.edge().checkpoint) {
      if (due != 0) code_.addToCounter(due);
    } else if (next_ != successor && establishes(way.facts, successor)) {
      code_.addToCounter(due);
      code_.jns(starts_[successor].label);
      code_.request(Service::EndOfSlice, siteAt(target, registers_, 0, true));
    } else {
      emitSliceTest(due, siteAt(target, registers_, 0, true));
    }
    emitArrival(successor, way.facts);
  }

  void emitProfile(const Departure& way) {
    Edge& edge = way.edge();
    const auto field = [&](const auto& member) {
      return x86::qword_ptr(rcx, reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&edge));
    };
    code_.mov(rcx, asmjit::imm(&edge));
    code_.inc(field(edge.count));
    if (!way.indirect() || way.is(ExitKind::Return)) return;
    code_.xor_(field(edge.lastTarget), rax);
    code_.neg(field(edge.lastTarget));
    code_.adc(field(edge.targetChanges), 0);
    code_.mov(field(edge.lastTarget), rax);
  }

  void emitEventCounts(const Departure& way) {
    std::array<int32_t, model::kEvents> sums{};
    const auto add = [&](std::span<const timing::EventCount> events) {
      for (const timing::EventCount& event : events) sums[raw(event.event)] += event.count;
    };
    for (const timing::PacketCost& cost : way.block().costs) add(cost.events);
    add(way.edge().cost.events);
    for (size_t event = 0; event < sums.size(); ++event) {
      if (sums[event] != 0) code_.add(code_.near(context_.state.events[event]), sums[event]);
    }
  }

  void emitSliceTest(int64_t due, uint32_t site) {
    const Label tested = code_.newLabel();
    code_.addToCounter(due);
    code_.js(code_.cold([this, site, tested] {
      code_.request(Service::EndOfSlice, site);
      code_.jmp(tested);
    }));
    code_.bind(tested);
  }

  /// An edge to other code. A call pushes the guest's return address beside the host's, so that the host's own
  /// predictor serves the guest's returns.
  void emitDeparture(const Departure& way) {
    switchRegisters(registers_, standard_);
    Block* target = way.edge().target;
    const uint32_t site = way.indirect() ? 0 : siteAt(target, standard_, 0, way.edge().checkpoint);
    emitSliceTest(way.pendingAfter(), site);

    const asmjit::Imm jumpToTarget = asmjit::imm(code_.runtime.thunks.jumpToTarget);
    if (way.is(ExitKind::Call)) return emitCall(way, site);
    if (!way.indirect()) return emitLink(x86::Inst::kIdJmp, target, site);
    if (way.is(ExitKind::Return)) {
      code_.cmp(rax, x86::qword_ptr(rsp, 8));
      code_.jne(jumpToTarget);
      code_.ret(8);
    } else {
      const x86::Mem found = emitTargetProbe(code_);
      code_.jne(jumpToTarget);
      code_.jmp(found);
    }
  }

  void emitCall(const Departure& way, uint32_t site) {
    const GuestAddress returnAddress = way.block().last().next();
    if (raw(returnAddress) <= INT32_MAX) {
      code_.push(raw(returnAddress));
    } else {
      code_.mov(rcx, raw(returnAddress));
      code_.push(rcx);
    }
    if (way.indirect()) {
      const Label returned = code_.newLabel();
      const x86::Mem found = emitTargetProbe(code_);
      code_.jne(code_.cold([this, returned] {
        code_.call(asmjit::imm(code_.runtime.thunks.jumpToTarget));
        code_.jmp(returned);
      }));
      code_.call(found);
      code_.bind(returned);
    } else {
      emitLink(x86::Inst::kIdCall, way.edge().target, site);
    }

    if (way.successor()) {
      switchRegisters(standard_, registers_);
      emitArrival(*way.successor(), {});
    } else if (Block* after = context_.blocks.find(returnAddress)) {
      emitLink(x86::Inst::kIdJmp, after, siteAt(after, standard_));
    } else {
      code_.mov(rax, raw(returnAddress));
      code_.jmp(asmjit::imm(code_.runtime.thunks.jumpToTarget));
    }
  }

  void emitLink(asmjit::InstId instruction, Block* target, uint32_t site) {
    code_.emit(instruction, code_.coldRequest(Service::Leave, site));
    result_.links.emplace_back(target, code_.here() - sizeof(int32_t));
  }

  static bool lacksBound(const Facts& known, const Facts& required, size_t reg) {
    return required.addressSteps[reg] != 0 &&
           (known.addressSteps[reg] == 0 || known.addressSteps[reg] > required.addressSteps[reg]);
  }

  bool establishes(const Facts& known, size_t index) const {
    const Facts& required = region_.nodes[index].required;
    for (size_t reg = 0; reg < Facts::kRegisters; ++reg) {
      if (lacksBound(known, required, reg)) return false;
    }
    return (required.boxed & ~known.boxed).none() &&
           (!required.fetchedLine || required.fetchedLine == known.fetchedLine);
  }

  /// Makes the checks that the node requires, and goes there.
  void emitArrival(size_t index, Facts known) {
    const Node& node = region_.nodes[index];
    if (!establishes(known, index)) {
      const Label refuted = code_.coldRequest(Service::Refuted, siteAt(node.block, registers_));
      for (uint16_t reg = 0; reg < Facts::kRegisters; ++reg) {
        const bool needsBox = node.required.boxed[reg] && !known.boxed[reg];
        if (needsBox) emitBoxTest(code_, code_.home(ir::Register{reg}, registers_), refuted);
        if (!lacksBound(known, node.required, reg)) continue;
        code_.move(locationOf(rcx), code_.home(ir::Register{reg}, registers_));
        code_.cmp(rcx, code_.constant(context_.memory.addressLimit()));
        code_.jae(refuted);
      }
      if (node.required.fetchedLine) {
        emitFetch(code_, node.block->start(), known, {.position = {node.block}, .registers = &registers_});
      }
    }
    fallsThrough_ = next_ == index;
    if (!fallsThrough_) code_.jmp(starts_[index].label);
  }

  Assembly code_;
  Context& context_;
  const Region& region_;
  const RegisterMap& registers_;
  const RegisterMap& standard_;
  const uint8_t assumptions_;
  std::vector<Start> starts_;
  /// The node whose code comes next, while the main path is being emitted.
  std::optional<size_t> next_;
  bool fallsThrough_ = false;
  EmittedRegion result_;
};

}  // namespace

EmittedRegion emitRegion(Runtime& runtime, const Region& region, const RegisterMap& registers,
                         std::span<uint8_t> space) {
  return RegionEmitter(runtime, region, registers, space).emit();
}

}  // namespace stickler::engine::x64
