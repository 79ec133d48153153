#pragma once

#include <memory>
#include <span>
#include <vector>

#include "machine/machine.h"
#include "timing/cache.h"

namespace stickler::timing {

struct EventCount {
  model::Event event{};
  int32_t count = 0;
};

/// The static cost of one packet within its block.
struct PacketCost {
  /// Charged before the packet runs, so a counter read sees them.
  uint32_t stallCycles = 0;
  /// Charged when it retires.
  uint32_t issueCycles = 0;
  /// Counted when it retires.
  std::vector<EventCount> events;
  /// An op whose operands Core::chargeOperands must see.
  ir::Value operandDependentOp = ir::Value::None;
};

/// The static cost of going from one block to the next: a fixed branch penalty, and stalls that carry over. It is
/// negative where the next block starts in the cycle in which this one ends.
struct EdgeCost {
  int32_t cycles = 0;
  std::vector<EventCount> events;
  /// For Core::chargeTransfer: what a misprediction adds here, where generated code does not do the predicting.
  uint32_t mispredictCycles = 0;
};

/// The index of an exit in the last packet of a block. The number of exits stands for falling through.
using ExitIndex = size_t;

/// The dynamic terms that are simple enough for generated code to do itself. It must do exactly what Core does.
/// Core::chargeFetch is always one: Cache::access on the instruction cache, and `missCycles` on a miss.
struct InlineTerms {
  /// Core::chargeAccess does nothing but Cache::access on the data cache, allocating for stores too, and on a miss
  /// adds `missCycles`. If false, every access needs the call.
  bool accesses = true;
  /// Core::chargeTransfer does no more than the following, for each exit up to and including the one taken. If false,
  /// every block that ends with an exit needs the call.
  bool transfers = true;

  /// Two-bit counters, if any, indexed by (pc >> 1) modulo their number. Each conditional exit other than a LoopEnd
  /// is predicted taken from 2 up, and then moves its counter one step.
  std::span<uint8_t> branchCounters;
  /// How many return addresses are held, if there is a return stack. A taken Call adds one, up to `returnStackSize`.
  /// A taken Return takes one, and is mispredicted if there was none.
  uint32_t* returnDepth = nullptr;
  uint32_t returnStackSize = 0;
  /// Last targets, if any, indexed as the counters are. A taken indirect Jump or Call is mispredicted if its target
  /// differs, and leaves it there.
  std::span<uint64_t> indirectTargets;
  /// Added for each misprediction above.
  uint32_t mispredictCycles = 0;
};

/// A core's timing. It knows nothing of engines: a block is the packets from some address to the first that ends one.
/// Each charge* function adds to the machine's cycles and events, and may read its cycles as the present time.
class Core {
 public:
  /// Without `enabled`, a packet takes one cycle and no dynamic term applies.
  Core(machine::Machine& machine, ir::Width addressWidth, bool enabled);
  ~Core();

  std::vector<PacketCost> schedule(std::span<const ir::Packet> block) const;
  /// `to` is empty if the exit is indirect.
  EdgeCost edgeCost(std::span<const ir::Packet> from, ExitIndex exit, std::span<const ir::Packet> to) const;

  /// Called before a packet's stall cycles, for each instruction-cache line that it touches, unless the filter is set.
  void chargeFetch(GuestAddress address);
  /// Called before each access whose first byte is memory that the guest may use, or a device, which is never cached.
  /// An access belongs to the line of its first byte.
  void chargeAccess(GuestAddress address, uint8_t size, bool isStore, bool isDevice);
  void chargeOperands(const ir::Op& op, uint64_t a, uint64_t b);
  /// Called for a packet that has exits, after its issue cycles and before the edge's cost.
  void chargeTransfer(const ir::Packet& packet, ExitIndex exit, GuestAddress target, const EdgeCost& edge);
  /// Called when a trap or interrupt enters a handler. It costs at least one cycle.
  void chargeTrap();

  /// Null if there is none.
  Cache* instructionCache();
  Cache* dataCache();
  const InlineTerms& inlineTerms() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stickler::timing
