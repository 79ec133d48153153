#pragma once

#include <functional>
#include <memory>

#include "machine/hart.h"
#include "machine/machine.h"
#include "timing/core.h"

namespace stickler::engine {

enum class Kind : uint8_t { Jit, Interpreter };

/// The host's vector instructions that generated code uses.
enum class Simd : uint8_t { None, Avx2, Avx512 };

struct Options {
  /// On a host that the JIT does not support, the interpreter runs either way.
  Kind kind = Kind::Jit;
  /// How often a block is interpreted before the JIT compiles it. With 0, the JIT runs everything that it can.
  uint32_t compileAfter = 12;
  /// For lifted blocks and generated code together. Only what is needed is taken, and at the limit cold code goes.
  size_t cacheBytes = size_t{1} << 30;
  /// At most these, if the host has them.
  Simd simd = Simd::Avx512;
};

struct Stop {
  enum class Reason : uint8_t {
    /// Machine::requestStop or Machine::exit was called.
    Requested,
    /// Exactly `retiredLimit` packets have retired.
    Limit,
    /// An enabled interrupt line is high, at a point where interrupts are taken.
    Interrupt,
    /// The state is that from before the packet at `trap.pc`.
    Trap,
  };

  Reason reason{};
  ir::Trap trap;
};

/// Runs guest code. Where and how often a run is stopped and resumed changes no result and no counter.
///
/// Interrupts are taken after a call, an indirect or backward jump, a System op or a device access.
class Engine {
 public:
  Engine(machine::Machine& machine, machine::Hart& hart, timing::Core& core, const Options& options);
  ~Engine();

  /// Goes on from the state's `pc`, which the caller may have changed since the last stop.
  Stop run(uint64_t retiredLimit);

  /// Whether raised lines stop the run. A replay turns this off, and delivers the recorded interrupts itself.
  void setInterruptible(bool interruptible);

  /// While one is set, every packet is interpreted, and the run stops as if requested before any that it holds for.
  using StopTest = std::function<bool(const ir::Packet&)>;
  void setStopTest(StopTest test);

  /// The packet that is running, for an observer's hooks.
  const ir::Packet& currentPacket() const;
  /// When that packet issued, once its stalls were over. Only for a packet in which the observer has an interest.
  Cycles issueTime() const;

  /// Whether the cache was used up so often that translating took much of the time.
  bool lacksCache() const;

 private:
  class Dispatcher;
  std::unique_ptr<Dispatcher> dispatcher_;
};

}  // namespace stickler::engine
