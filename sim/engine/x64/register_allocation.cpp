#include "engine/x64/register_allocation.h"

#include <algorithm>

namespace stickler::engine::x64 {
namespace {

// Swapping a register in and out takes two loads and up to two stores.
constexpr uint64_t kSwapCost = 4;

struct Usage {
  /// The memory operations that it would cost to leave the register in the CpuState.
  uint64_t cost = 0;
  bool written = false;
};
using Usages = std::array<Usage, ir::kRegisterSlots>;

Usages measure(const Region& region) {
  Usages usages;
  for (const Region::Node& node : region.nodes) {
    for (const ir::Packet& packet : node.block->packets) {
      for (const ir::Op& op : packet.ops) {
        Usage& usage = usages[raw(op.reg)];
        if (op.opcode == ir::Opcode::Read) usage.cost += node.weight;
        // A write also puts a store and a load into a chain of dependences.
        if (op.opcode == ir::Opcode::Write) usage = {usage.cost + 2 * node.weight, true};
      }
    }
  }
  return usages;
}

}  // namespace

RegisterMap standardRegisterMap(const machine::HartTraits& traits) {
  RegisterMap map;
  const auto bind = [&](std::span<const ir::Register> guests, Location::Kind kind, std::span<const uint8_t> hosts) {
    for (size_t index = 0; index < std::min(guests.size(), hosts.size()); ++index) {
      map.bindings.push_back({guests[index], {kind, hosts[index]}});
    }
  };
  bind(traits.hotRegisters, Location::Kind::Gpr, kAllocatableGprs);
  bind(traits.floatRegisters, Location::Kind::Xmm, kAllocatableXmms);
  return map;
}

RegisterMap allocateRegisters(const Region& region, const RegisterMap& standard, const machine::HartTraits& traits) {
  const Usages usages = measure(region);
  const auto cost = [&](ir::Register reg) { return usages[raw(reg)].cost; };
  std::vector<ir::Register> candidates;
  for (uint16_t slot = 0; slot < ir::kRegisterSlots; ++slot) {
    if (usages[slot].cost != 0 && standard.find(ir::Register{slot}) == nullptr)
      candidates.push_back(ir::Register{slot});
  }
  std::ranges::stable_sort(candidates, std::greater{}, cost);

  RegisterMap map = standard;
  for (const ir::Register candidate : candidates) {
    const bool isFloat = std::ranges::count(traits.floatRegisters, candidate) != 0;
    RegisterMap::Binding* cheapest = nullptr;
    for (RegisterMap::Binding& binding : map.bindings) {
      if (binding.host.is(Location::Kind::Xmm) != isFloat) continue;
      if (cheapest == nullptr || cost(binding.guest) <= cost(cheapest->guest)) cheapest = &binding;
    }
    if (cheapest != nullptr && cost(candidate) > cost(cheapest->guest) + kSwapCost * region.crossings) {
      *cheapest = {candidate, cheapest->host, usages[raw(candidate)].written};
    }
  }
  return map;
}

}  // namespace stickler::engine::x64
