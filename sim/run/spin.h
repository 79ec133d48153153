#pragma once

#include <map>
#include <memory>
#include <optional>

#include "engine/engine.h"

namespace stickler::run {

/// A loop that leaves the machine exactly as it found it, and so can never end.
struct Spin {
  /// The first device register that it reads, or else the first global.
  struct Poll {
    GuestAddress pc{};
    GuestAddress address{};
    uint8_t size = 0;
  };
  std::optional<Poll> poll;
  /// It touches a device or watched memory.
  bool hasEffects = false;
};

/// Now and then probes for an endless loop: it single-steps the engine, to see whether the state repeats. It needs no
/// observer, and the time of a probe depends only on the count of retired packets.
class SpinDetector {
 public:
  SpinDetector(machine::Machine& machine, const machine::Hart& hart, const engine::Engine& engine)
      : machine_(machine), hart_(hart), engine_(engine) {}

  /// The engine must stop when this many packets have retired, and then `probe` must be called.
  uint64_t nextProbe() const { return nextProbe_; }
  /// No loop is endless while one of these interrupt lines is yet to be raised.
  std::optional<Spin> probe(uint32_t lines);
  /// Ends the probe, since a trap or a reset has changed the state from outside the loop.
  void abandonProbe();

 private:
  static constexpr uint64_t kFirstProbe = 1U << 16;

  bool hasRepeated() const;
  bool inspect(const ir::Packet& packet);
  bool inspectAccess(const ir::Packet& packet, const ir::Op& op, GuestAddress address);
  uint8_t byteAt(GuestAddress address) const;
  void backOff();

  machine::Machine& machine_;
  const machine::Hart& hart_;
  const engine::Engine& engine_;
  uint64_t nextProbe_ = kFirstProbe;

  /// The state when this probe began; null between probes.
  std::unique_ptr<machine::CpuState> start_;
  /// The bytes that were stored to since, as they were then.
  std::map<GuestAddress, uint8_t> overwritten_;
  Spin spin_;
};

}  // namespace stickler::run
