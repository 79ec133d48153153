#include "timing/branches.h"

#include <algorithm>
#include <utility>

#include "timing/stall.h"

namespace stickler::timing {
namespace {

using ir::ExitKind;
using model::Predictor;

bool isBranch(const ir::Exit& exit) { return exit.conditional() && exit.kind != ExitKind::LoopEnd; }

uint32_t takenCycles(const model::BranchModel& branches, const ir::Exit& exit) {
  if (exit.kind == ExitKind::LoopEnd) return branches.loopEndCycles;
  if (!exit.indirect()) return exit.conditional() ? branches.takenCycles : branches.jumpCycles;
  const uint32_t entries = exit.kind == ExitKind::Return ? branches.returnStack : branches.indirectTargets;
  return entries != 0 ? branches.takenCycles : branches.indirectCycles;
}

template <typename Entry>
Entry& entryFor(std::span<Entry> table, GuestAddress pc) {
  return table[(raw(pc) >> 1) & (table.size() - 1)];
}

}  // namespace

FixedTransfer fixedTransfer(const model::BranchModel& branches, const ir::Packet& packet, ExitIndex exit) {
  FixedTransfer transfer;
  if (exit < packet.exits.size()) {
    transfer.cycles = takenCycles(branches, packet.exits[exit]);
    transfer.takesBranch = isBranch(packet.exits[exit]);
  }
  if (branches.predictor != Predictor::BackwardTaken) return transfer;
  for (size_t index = 0; index <= exit && index < packet.exits.size(); ++index) {
    const ir::Exit& passed = packet.exits[index];
    const bool backward = !passed.indirect() && passed.target <= packet.pc;
    transfer.mispredicted |= isBranch(passed) && backward != (index == exit);
  }
  if (transfer.mispredicted) transfer.cycles = std::max(transfer.cycles, branches.mispredictCycles);
  return transfer;
}

BranchUnit::BranchUnit(machine::Machine& machine, const model::BranchModel& branches, InlineTerms& terms)
    : state_(machine.state), model_(branches), tables_(terms) {
  if (branches.predictor == Predictor::Counters) {
    terms.branchCounters = machine.memory.arrayNear<uint8_t>(branches.counters);
    std::ranges::fill(terms.branchCounters, 1);
  }
  if (branches.indirectTargets != 0) {
    terms.indirectTargets = machine.memory.arrayNear<uint64_t>(branches.indirectTargets);
  }
  if (branches.returnStack != 0) terms.returnDepth = &machine.memory.constructNear<uint32_t>();
  terms.returnStackSize = branches.returnStack;
  terms.mispredictCycles = branches.mispredictCycles;
  const bool learns = !terms.branchCounters.empty() || !terms.indirectTargets.empty() || terms.returnDepth != nullptr;
  terms.transfers = !learns || branches.takenCycles == 0;
}

bool BranchUnit::predictsDirection(GuestAddress pc, bool taken) {
  if (tables_.branchCounters.empty()) return true;
  uint8_t& counter = entryFor(tables_.branchCounters, pc);
  const bool predicted = counter >= 2;
  counter = static_cast<uint8_t>(std::clamp(counter + (taken ? 1 : -1), 0, 3));
  return predicted == taken;
}

bool BranchUnit::predictsTarget(GuestAddress pc, const ir::Exit& exit, GuestAddress target) {
  if (uint32_t* depth = tables_.returnDepth) {
    if (exit.kind == ExitKind::Call) *depth = std::min(*depth + 1, tables_.returnStackSize);
    if (exit.kind == ExitKind::Return) {
      if (*depth == 0) return false;
      --*depth;
    }
  }
  const bool looksUp = exit.indirect() && (exit.kind == ExitKind::Jump || exit.kind == ExitKind::Call);
  if (!looksUp || tables_.indirectTargets.empty()) return true;
  return std::exchange(entryFor(tables_.indirectTargets, pc), raw(target)) == raw(target);
}

void BranchUnit::mispredict(bool taken) {
  ++state_[model::Event::Mispredictions];
  const uint32_t chargedByEdge = taken ? std::min(model_.takenCycles, model_.mispredictCycles) : 0;
  stall(state_, model::Event::BranchStalls, model_.mispredictCycles - chargedByEdge);
}

void BranchUnit::charge(const ir::Packet& packet, ExitIndex exit, GuestAddress target) {
  for (size_t index = 0; index <= exit && index < packet.exits.size(); ++index) {
    const bool taken = index == exit;
    if (isBranch(packet.exits[index]) && !predictsDirection(packet.pc, taken)) mispredict(taken);
    if (taken && !predictsTarget(packet.pc, packet.exits[index], target)) mispredict(taken);
  }
}

}  // namespace stickler::timing
