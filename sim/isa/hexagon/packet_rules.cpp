#include "isa/hexagon/packet_rules.h"

#include <span>

namespace stickler::isa::hexagon {
namespace {

using Status = DecodedPacket::Status;

size_t countOf(const DecodedPacket& packet, bool SlotConstraints::* property) {
  return std::ranges::count_if(packet.instructions, [&](const Instruction& one) { return one.grouping.*property; });
}

bool groupsSolo(const DecodedPacket& packet) {
  return packet.instructions.size() > 1 && countOf(packet, &SlotConstraints::solo) != 0;
}

bool groupsWithNonInteger(const DecodedPacket& packet) {
  const auto isRestricted = [](const Instruction& one) {
    const SlotConstraints& is = one.grouping;
    return is.onlyWithInteger || is.isFloat || is.loads || is.stores || is.branches || one.isVector();
  };
  return countOf(packet, &SlotConstraints::onlyWithInteger) != 0 &&
         std::ranges::count_if(packet.instructions, isRestricted) > 1;
}

bool branchesAtLoopEnd(const DecodedPacket& packet) {
  return (packet.endsInnerLoop || packet.endsOuterLoop) && countOf(packet, &SlotConstraints::branches) != 0;
}

bool pairsBranchesWrongly(const DecodedPacket& packet) {
  std::vector<const Instruction*> branches;
  for (const Instruction& one : packet.instructions) {
    if (one.grouping.branches) branches.push_back(&one);
  }
  return branches.size() == 2 &&
         !(branches[0]->guard && branches[0]->grouping.canBranchFirst && branches[1]->grouping.canBranchSecond);
}

bool pairsNewValueStore(const DecodedPacket& packet) {
  return countOf(packet, &SlotConstraints::stores) > 1 &&
         std::ranges::any_of(packet.instructions,
                             [](const Instruction& one) { return one.grouping.stores && one.usesNewValue(); });
}

bool accessesMemoryThrice(const DecodedPacket& packet) {
  return std::ranges::count_if(packet.instructions,
                               [](const Instruction& one) { return one.grouping.loads || one.grouping.stores; }) > 2;
}

bool fitSlots(std::span<const Instruction> instructions, unsigned freeSlots) {
  if (instructions.empty()) return true;
  for (unsigned slot = 1; slot <= freeSlots; slot <<= 1) {
    if ((instructions[0].grouping.slots & freeSlots & slot) == 0) continue;
    if (fitSlots(instructions.subspan(1), freeSlots & ~slot)) return true;
  }
  return false;
}

struct PacketRule {
  bool (*isBrokenBy)(const DecodedPacket&);
  const char* text;
};

constexpr PacketRule kRules[] = {
    {[](const DecodedPacket& packet) { return packet.status == Status::TooLong; }, "a packet has at most four words"},
    {[](const DecodedPacket& packet) { return packet.status == Status::StrayExtender; },
     "a constant extender must come just before an instruction that it can extend"},
    {[](const DecodedPacket& packet) { return packet.status == Status::NoProducer; },
     "a new-value operand must name a single register that an earlier instruction of the packet produces"},
    {groupsSolo, "a solo instruction must be alone in its packet"},
    {groupsWithNonInteger, "a locked access or cache operation may share its packet only with integer instructions"},
    {branchesAtLoopEnd, "the packet that ends a hardware loop may not hold a jump or call"},
    {[](const DecodedPacket& packet) { return countOf(packet, &SlotConstraints::branches) > 2; },
     "a packet has at most two branches"},
    {pairsBranchesWrongly, "of two branches in a packet, the first must be conditional and both must be direct"},
    {accessesMemoryThrice, "a packet has at most two loads and stores"},
    {pairsNewValueStore, "a new-value store must be the only store in its packet"},
    {[](const DecodedPacket& packet) { return !fitSlots(packet.instructions, 0b1111); },
     "each instruction needs a slot of its own that can run it"},
};

}  // namespace

std::string brokenGroupingRule(const DecodedPacket& packet) {
  const auto* broken = std::ranges::find_if(kRules, [&](const PacketRule& rule) { return rule.isBrokenBy(packet); });
  return broken != std::end(kRules) ? broken->text
                                    : "the instructions need slots or resources that rule one another out";
}

}  // namespace stickler::isa::hexagon
