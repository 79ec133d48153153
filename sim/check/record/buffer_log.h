#pragma once

#include <map>

#include "check/record/snapshot.h"

namespace stickler::check {

/// How many buffers that go to a device are looked at, in all and from one site, and how much of each.
constexpr size_t kMostHandovers = 32, kMostHandoversFromOneSite = 2, kComparedBufferBytes = 4096;
/// How many effects after the write of its address may start a transfer.
constexpr unsigned kSetUpEffects = 10;

/// A write to a device, of what may be the address of a buffer.
inline bool mayHandOver(const Effect& write) {
  return write.size >= sizeof(uint32_t) && write.value >= kLeastLikelyAddress && !write.setsTime;
}

/// Keeps the variables whose addresses a run gives to a device, as they are at the device's next writes. Where two
/// builds agree on those, no second run has to go there.
class BufferLog final : public Probe {
 public:
  void onEffect(const Effect& effect) override;
  /// Null if it was not kept.
  const Snapshot* at(const Effect& write, GuestAddress buffer) const;

 private:
  struct Buffer {
    Effect handover;
    unsigned writesLeft = kSetUpEffects;
  };

  /// From the address to the end of its variable, or zero.
  uint64_t bytesFrom(GuestAddress address) const;

  std::vector<Buffer> buffers_;
  /// By the packets retired before the write, and the buffer's address.
  std::map<std::pair<uint64_t, GuestAddress>, Snapshot> snapshots_;
};

}  // namespace stickler::check
