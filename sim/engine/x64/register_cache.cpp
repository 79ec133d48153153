#include "engine/x64/register_cache.h"

#include <algorithm>

#include "engine/x64/assembly.h"
#include "engine/x64/register_demand.h"

namespace stickler::engine::x64 {
namespace {

using Seat = RegisterMap::Seat;
constexpr size_t kSeats = RegisterMap::kSeats, kGprSeats = kAllocatableGprs.size();

/// Demand below this is not worth an instruction.
constexpr int kNegligible = kOneRead / 32;

Seat seatOf(ir::Register guest, bool dirty) { return {static_cast<uint8_t>(raw(guest)), dirty}; }

/// The cheapest taken seat of the register's kind. `cost` gives nothing for one that must be left alone.
template <typename Cost>
std::optional<size_t> cheapestSeat(const RegisterMap& map, ir::Register reg, const machine::HartTraits& traits,
                                   int limit, const Cost& cost) {
  const bool isFloat = std::ranges::find(traits.floatRegisters, reg) != traits.floatRegisters.end();
  std::optional<size_t> cheapest;
  for (size_t seat = isFloat ? kGprSeats : 0; seat < (isFloat ? kSeats : kGprSeats); ++seat) {
    const std::optional<int> price = map.seats[seat].isTaken() ? cost(seat) : std::nullopt;
    if (!price || *price >= limit) continue;
    limit = *price;
    cheapest = seat;
  }
  return cheapest;
}

void emitWidening(Assembly& code, RegisterMap& map, size_t seat) {
  if (!map.seats[seat].narrow) return;
  const x86::Gp host = gprOf(RegisterMap::host(seat));
  code.movsxd(host, host.r32());
  map.seats[seat].narrow = false;
}

void emitWriteBack(Assembly& code, RegisterMap& map, size_t seat) {
  if (!map.seats[seat].dirty) return;
  emitWidening(code, map, seat);
  code.move(code.slot(map.seats[seat].guest()), RegisterMap::host(seat));
  map.seats[seat].dirty = false;
}

struct Move {
  Location to, from;
};

void emitParallelMoves(Assembly& code, std::vector<Move> moves) {
  while (!moves.empty()) {
    const auto ready = std::ranges::find_if(
        moves, [&](const Move& move) { return std::ranges::count(moves, move.to, &Move::from) == 0; });
    if (ready != moves.end()) {
      code.move(ready->to, ready->from);
      moves.erase(ready);
      continue;
    }
    // All that is left goes in circles.
    Location& source = moves.front().from;
    const Location scratch = source.is(Location::Kind::Gpr) ? locationOf(x86::rcx) : locationOf(x86::xmm0);
    code.move(scratch, source);
    source = scratch;
  }
}

}  // namespace

RegisterMap standardRegisterMap(const machine::HartTraits& traits) {
  RegisterMap map;
  const auto bind = [&](std::span<const ir::Register> guests, size_t first, size_t end) {
    for (size_t index = 0; index < guests.size() && first + index < end; ++index) {
      map.seats[first + index] = seatOf(guests[index], true);
    }
  };
  bind(traits.hotRegisters, 0, kGprSeats);
  bind(traits.floatRegisters, kGprSeats, kSeats);
  return map;
}

RegisterMap mapForLoop(RegisterMap map, const Demand& demand, const machine::HartTraits& traits) {
  std::vector<ir::Register> wanted;
  for (uint16_t slot = 0; slot < kTrackedRegisters; ++slot) {
    if (demand[slot] > kNegligible && !map.find(ir::Register{slot})) wanted.push_back(ir::Register{slot});
  }
  std::ranges::stable_sort(wanted, std::greater{}, [&](ir::Register reg) { return demand[raw(reg)]; });
  for (const ir::Register reg : wanted) {
    const auto cost = [&](size_t seat) { return std::optional<int>(demand[map.seats[seat].slot]); };
    if (const auto seat = cheapestSeat(map, reg, traits, demand[raw(reg)] / 2, cost)) {
      map.seats[*seat] = seatOf(reg, false);
    }
  }
  return map;
}

bool needsRebinding(const RegisterMap& from, const RegisterMap& to) {
  return !std::ranges::equal(from.seats, to.seats, [](const Seat& old, const Seat& next) {
    return old.slot == next.slot && (next.dirty || !old.dirty) && (next.narrow || !old.narrow);
  });
}

void emitRebinding(Assembly& code, RegisterMap from, const RegisterMap& to) {
  std::vector<Move> moves;
  for (size_t seat = 0; seat < kSeats; ++seat) {
    if (!from.seats[seat].isTaken()) continue;
    const ir::Register guest = from.seats[seat].guest();
    const std::optional<size_t> next = to.seats[seat].guest() == guest ? seat : to.find(guest);
    if (!next || !to.seats[*next].dirty) emitWriteBack(code, from, seat);
    if (next && !to.seats[*next].narrow) emitWidening(code, from, seat);
    if (next && *next != seat) moves.push_back({RegisterMap::host(*next), RegisterMap::host(seat)});
  }
  emitParallelMoves(code, std::move(moves));
  for (size_t seat = 0; seat < kSeats; ++seat) {
    const Seat& next = to.seats[seat];
    if (next.slot == from.seats[seat].slot || from.find(next.guest())) continue;
    code.move(RegisterMap::host(seat), code.slot(next.guest()));
  }
}

std::optional<size_t> RegisterCache::vacate(ir::Register reg, int worth, const Demand& demand, const Seats& kept) {
  const auto cost = [&](size_t seat) -> std::optional<int> {
    if (kept[seat]) return std::nullopt;
    const int price = demand[map.seats[seat].slot];
    return usual_.seats[seat].guest() == reg ? price / 2 : price + kNegligible;
  };
  const std::optional<size_t> seat = cheapestSeat(map, reg, code_.runtime.context.traits, worth, cost);
  if (seat) emitWriteBack(code_, map, *seat);
  return seat;
}

void RegisterCache::prepare(const ir::Packet& packet, const Demand& demand, const Facts& facts) {
  claims_.clear();
  Seats read, written;
  RegisterSet unseatedWrites;
  for (const ir::Op& op : packet.ops) {
    if ((op.opcode != ir::Opcode::Read && op.opcode != ir::Opcode::Write) || !isTracked(op.reg)) continue;
    if (const std::optional<size_t> seat = map.find(op.reg)) {
      (op.opcode == ir::Opcode::Read ? read : written).set(*seat);
    } else if (op.opcode == ir::Opcode::Write) {
      unseatedWrites.set(raw(op.reg));
    }
  }
  for (const ir::Op& op : packet.ops) {
    if (op.opcode != ir::Opcode::Read || !isTracked(op.reg) || map.find(op.reg)) continue;
    if (unseatedWrites[raw(op.reg)] || facts.constantIn(op.reg)) continue;
    // It could as well be an operand in memory.
    const std::optional<size_t> seat = vacate(op.reg, demand[raw(op.reg)] * 3 / 4, demand, read | written);
    if (!seat) continue;
    map.seats[*seat] = seatOf(op.reg, false);
    code_.move(RegisterMap::host(*seat), code_.slot(op.reg));
    read.set(*seat);
  }
  for (const ir::Op& op : packet.ops) {
    if (op.opcode != ir::Opcode::Write || !isTracked(op.reg) || !unseatedWrites[raw(op.reg)]) continue;
    unseatedWrites.reset(raw(op.reg));
    // Through memory, it would also reach its reader late.
    const std::optional<size_t> seat = vacate(op.reg, demand[raw(op.reg)] * 5 / 4, demand, written);
    if (!seat) continue;
    claims_.emplace_back(op.reg, *seat);
    written.set(*seat);
  }
}

Location RegisterCache::home(ir::Register reg) const {
  const std::optional<size_t> seat = map.find(reg);
  return seat ? RegisterMap::host(*seat) : code_.slot(reg);
}

std::optional<size_t> RegisterCache::seatForWrite(ir::Register reg) const {
  for (const auto& [claimant, seat] : claims_) {
    if (claimant == reg) return seat;
  }
  return map.find(reg);
}

Location RegisterCache::nextHome(ir::Register reg) const {
  const std::optional<size_t> seat = seatForWrite(reg);
  return seat ? RegisterMap::host(*seat) : code_.slot(reg);
}

void RegisterCache::noteWrite(ir::Register reg, bool narrow) {
  const std::optional<size_t> seat = seatForWrite(reg);
  if (!seat) return;
  map.seats[*seat] = seatOf(reg, true);
  map.seats[*seat].narrow = narrow;
}

bool RegisterCache::isNarrow(ir::Register reg) const {
  const std::optional<size_t> seat = map.find(reg);
  return seat && map.seats[*seat].narrow;
}

void RegisterCache::widen(const Location& host) {
  code_.movsxd(gprOf(host), gprOf(host).r32());
  for (size_t seat = 0; seat < kGprSeats; ++seat) {
    if (RegisterMap::host(seat) == host) map.seats[seat].narrow = false;
  }
}

}  // namespace stickler::engine::x64
