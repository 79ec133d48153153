#include "engine/x64/emit_prediction.h"

#include <algorithm>

namespace stickler::engine::x64 {
namespace {

using ir::ExitKind;
using namespace asmjit::x86::regs;

constexpr uint8_t kStronglyTaken = 3;

bool needsCall(Context& context) { return !context.core.inlineTerms().transfers || context.state.countsEvents; }

bool usesCounter(const timing::InlineTerms& terms, const ir::Exit& exit) {
  return !terms.branchCounters.empty() && exit.conditional() && exit.kind != ExitKind::LoopEnd;
}

bool usesReturnStack(const timing::InlineTerms& terms, const ir::Exit& exit) {
  return terms.returnDepth != nullptr && (exit.kind == ExitKind::Call || exit.kind == ExitKind::Return);
}

bool usesLastTarget(const timing::InlineTerms& terms, const ir::Exit& exit) {
  return !terms.indirectTargets.empty() && exit.indirect() &&
         (exit.kind == ExitKind::Jump || exit.kind == ExitKind::Call);
}

template <typename Entry>
Entry& entryFor(std::span<Entry> table, const Block& block) {
  return table[(raw(block.last().pc) >> 1) % table.size()];
}

/// Without a host branch, which would be mispredicted whenever the guest's is.
void emitCounterStep(Assembly& code, const x86::Mem& counter, bool taken) {
  code.movzx(ecx, counter);
  code.sub(kCounter, code.element(code.frame.branchPenalties[taken ? 1 : 0].data(), rcx));
  code.cmp(ecx, taken ? kStronglyTaken : 1);
  code.adc(ecx, taken ? 0 : -1);
  code.mov(counter, cl);
}

void emitCounter(Assembly& code, const Block& block, timing::ExitIndex exit, bool taken) {
  const x86::Mem counter = code.near(entryFor(code.runtime.context.core.inlineTerms().branchCounters, block));
  uint64_t passed = 0;
  for (size_t later = exit + 1; later < block.edges.size(); ++later) passed += block.edges[later].count;
  const uint64_t agreeing = taken ? block.edges[exit].count : passed;
  const uint64_t opposing = taken ? passed : block.edges[exit].count;
  if (agreeing <= opposing * 12) return emitCounterStep(code, counter, taken);

  // The counter is nearly always saturated, and then nothing changes.
  const Label done = code.newLabel();
  taken ? code.cmp(counter, kStronglyTaken) : code.cmp(counter, kZeroByte);
  code.jne(code.cold([=, &code] {
    emitCounterStep(code, counter, taken);
    code.jmp(done);
  }));
  code.bind(done);
}

void emitReturnStack(Assembly& code, const timing::InlineTerms& terms, ExitKind kind) {
  const x86::Mem depth = code.near(*terms.returnDepth);
  if (kind == ExitKind::Call) {
    code.mov(ecx, depth);
    code.cmp(ecx, terms.returnStackSize);
    code.adc(ecx, 0);
    code.mov(depth, ecx);
    return;
  }
  const Label done = code.newLabel();
  code.sub(depth, 1);
  code.jc(code.cold([=, &code, penalty = counterDelta(terms.mispredictCycles)] {
    code.mov(depth, 0);
    code.addToCounter(penalty);
    code.jmp(done);
  }));
  code.bind(done);
}

void emitLastTarget(Assembly& code, const timing::InlineTerms& terms, const Block& block) {
  const x86::Mem last = code.near(entryFor(terms.indirectTargets, block));
  code.xor_(ecx, ecx);
  code.cmp(last, rax);
  code.mov(last, rax);
  code.cmovne(rcx, code.constant(counterDelta(terms.mispredictCycles)));
  code.add(kCounter, rcx);
}

}  // namespace

bool predicts(Context& context, const Block& block, timing::ExitIndex taken) {
  const timing::InlineTerms& terms = context.core.inlineTerms();
  const std::span<const ir::Exit> exits = block.last().exits;
  if (exits.empty() || needsCall(context)) return !exits.empty();
  if (taken < exits.size() && (usesReturnStack(terms, exits[taken]) || usesLastTarget(terms, exits[taken])))
    return true;
  return std::ranges::any_of(exits.first(std::min(taken + 1, exits.size())),
                             [&](const ir::Exit& exit) { return usesCounter(terms, exit); });
}

void emitPrediction(Assembly& code, timing::ExitIndex taken, Site site) {
  Context& context = code.runtime.context;
  const timing::InlineTerms& terms = context.core.inlineTerms();
  const Block& block = *site.position.block;
  const ir::Exit* exit = block.exit(taken);
  if (!predicts(context, block, taken)) return;
  if (needsCall(context)) {
    const bool indirect = exit != nullptr && exit->indirect();
    indirect ? code.mov(rcx, rax) : code.mov(rcx, raw(exit != nullptr ? exit->target : block.last().next()));
    site.subject = static_cast<uint32_t>(taken);
    code.request(Service::Transfer, code.addSite(std::move(site)));
    return;
  }

  for (timing::ExitIndex index = 0; index <= taken && block.exit(index) != nullptr; ++index) {
    if (usesCounter(terms, *block.exit(index))) emitCounter(code, block, index, index == taken);
  }
  if (exit != nullptr && usesReturnStack(terms, *exit)) emitReturnStack(code, terms, exit->kind);
  if (exit != nullptr && usesLastTarget(terms, *exit)) emitLastTarget(code, terms, block);
}

}  // namespace stickler::engine::x64
