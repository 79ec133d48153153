#pragma once

#include <array>
#include <map>
#include <vector>

#include "report/call_stack.h"
#include "run/simulator.h"
#include "support/files.h"

namespace stickler::report {

/// Cycles, and the count of every event.
struct Costs {
  uint64_t cycles = 0;
  std::array<uint64_t, model::kEvents> events{};

  uint64_t operator[](model::Event event) const { return events[raw(event)]; }
  Costs& operator+=(const Costs& other);
  Costs operator-(const Costs& other) const;
};

/// Where a run spent its cycles.
struct RunProfile {
  struct Place {
    const TracedFunction* function = nullptr;
    Costs costs;
  };
  /// All the calls from one packet to one function.
  struct Arc {
    const TracedFunction* callee = nullptr;
    uint64_t calls = 0;
    Costs inclusive;
  };
  struct FunctionTotals {
    const TracedFunction* function = nullptr;
    uint64_t calls = 0;
    /// With its callees, and counting a recursion once.
    uint64_t inclusiveCycles = 0;
  };
  /// One chain of calls. The first is the empty chain.
  struct Stack {
    size_t parent = 0;
    const TracedFunction* function = nullptr;
    uint64_t cycles = 0;
  };

  Costs total;
  PacketTable<Place> places;
  /// By the calling packet and the callee's index.
  std::map<std::pair<GuestAddress, size_t>, Arc> arcs;
  /// By index.
  std::vector<FunctionTotals> functions;
  std::vector<Stack> stacks{1};
};

/// Counts every packet; nothing is sampled. It is the machine's observer while it lives, and its profile's functions
/// live as long.
class Profiler final : private machine::Observer, private ShadowStack::Listener {
 public:
  explicit Profiler(run::Simulator& simulator);
  ~Profiler() override;

  const RunProfile& finish();

 private:
  struct Frame {
    const TracedFunction* function = nullptr;
    /// Null for the outermost.
    RunProfile::Arc* arc = nullptr;
    size_t stack = 0;
    Costs atEntry;
  };

  uint8_t interestIn(const ir::Packet& /*packet*/) override { return machine::kAfterPacket; }
  void afterPacket(const ir::Packet& packet) override;
  void onTrap(const ir::Trap& trap) override;
  void enter(const TracedFunction& function, GuestAddress site, bool isResumed) override;
  void leave() override;
  /// Gives this packet whatever the counters have gained since the last.
  void charge(GuestAddress pc);

  machine::Machine& machine_;
  ShadowStack calls_;
  RunProfile profile_;
  std::vector<Frame> frames_;
  /// How many frames each function has now, by index.
  std::vector<uint32_t> activations_;
  /// By the parent stack and the function's index.
  std::map<std::pair<size_t, size_t>, size_t> stackIndices_;
  GuestAddress lastPc_{};
};

enum class ProfileFormat : uint8_t { Text, Callgrind, Folded };

/// The tables of the text format have at most `rows` rows each.
void writeProfile(const RunProfile& profile, run::Simulator& simulator, ProfileFormat format, uint64_t rows,
                  OutputFile& file);

}  // namespace stickler::report
