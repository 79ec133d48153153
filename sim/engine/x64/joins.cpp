#include "engine/x64/joins.h"

#include "engine/x64/register_cache.h"

namespace stickler::engine::x64 {

Joins::Joins(const Region& region, const RegisterMap& standard, const machine::HartTraits& traits)
    : region_(region), traits_(traits), joins_(region.nodes.size()) {
  for (size_t from = 0; from < joins_.size(); ++from) {
    const Region::Node& node = region.nodes[from];
    joins_[from].knowsNothing |= node.isEntry;
    joins_[from].owesNothing |= node.isEntry;
    if (node.firstTurn) {
      Join& first = joins_[*node.firstTurn];
      first.knowsNothing = first.owesNothing = true;
    }
    for (const Region::Way& way : node.ways) {
      if (!way.successor) continue;
      Join& to = joins_[*way.successor];
      const bool goesBack = *way.successor <= from;
      to.edgesToCome += goesBack ? 0 : 1;
      to.isRevisited |= goesBack;
      to.knowsNothing |= goesBack && !region.nodes[*way.successor].firstTurn;
      to.owesNothing |= way.testsSlice || way.callsOut;
    }
    for (const ir::Packet* packet : node.packets) {
      for (const ir::Op& op : packet->ops) {
        if (op.opcode == ir::Opcode::Write && isTracked(op.reg)) written_.set(raw(op.reg));
      }
    }
  }
  ++joins_.front().edgesToCome;
  arrive(0, {standard}, 0);
}

void Joins::arrive(size_t node, const Knowledge& known, uint64_t weight) {
  Join& join = joins_[node];
  --join.edgesToCome;
  if (join.weight) {
    join.known.facts.meet(known.facts);
  } else if (!join.knowsNothing) {
    join.known.facts = known.facts;
  }
  if (join.isSettled) return;
  for (const RegisterMap::Seat& seat : known.registers.seats) {
    if (seat.dirty) join.dirty.set(seat.slot);
    if (seat.narrow) join.narrow.set(seat.slot);
  }
  if (join.weight >= weight) return;
  join.weight = weight;
  join.known.registers = known.registers;
  join.known.pending = join.owesNothing ? 0 : known.pending;
}

const Knowledge& Joins::settle(size_t node) {
  Join& join = joins_[node];
  Knowledge& known = join.known;
  if (std::exchange(join.isSettled, true)) return known;
  if (join.isRevisited) known.registers = mapForLoop(known.registers, region_.nodes[node].demand.front(), traits_);
  // An edge that is yet to come must not have to store, and may not know that a register is extended.
  if (join.edgesToCome != 0 || join.isRevisited) join.dirty |= written_;
  if (join.edgesToCome != 0) join.narrow.reset();
  for (RegisterMap::Seat& seat : known.registers.seats) {
    if (!seat.isTaken()) continue;
    seat.dirty = join.dirty[seat.slot];
    seat.narrow = join.narrow[seat.slot] && known.facts.extended[seat.slot];
  }
  return known;
}

}  // namespace stickler::engine::x64
