#pragma once

#include <deque>
#include <map>

#include "check/record/snapshot.h"

// What a device can reach by DMA is inferred from the addresses that go to it, so no model of the device is needed.
namespace stickler::check {

/// How much of a buffer is compared.
constexpr uint64_t kComparedBufferBytes = 4096;

/// Memory that a device register points at, directly or through descriptors. The arrays are by Role.
struct Buffer {
  enum class Storage : uint8_t { Static, Stack, Heap };

  Storage storage{};
  std::string name;
  const image::LocalVariable* local = nullptr;
  /// The type of its variable, if any, and where in that it starts.
  const image::Layout* layout = nullptr;
  uint64_t start = 0;
  /// The descriptor, among the same write's buffers, and where in it the address lies.
  std::optional<size_t> parent;
  uint64_t offset = 0;
  std::array<GuestAddress, 2> address{};
  /// The candidate's is empty if its address is not that of the same object.
  std::array<Snapshot, 2> contents;
  /// If the reference's address is also the end of a variable, that one's name.
  std::string endOf;
  /// The candidate's descriptor points at another variable.
  bool isElsewhere = false;
};

/// A write to a device that may start a transfer, and all that the device can reach at that moment.
struct Kick {
  std::array<Effect, 2> write;
  /// The first is the one that the register points at.
  std::vector<Buffer> buffers;
  /// The next device access reads the same peripheral.
  bool isAwaited = false;
};

/// A load from a buffer, after the program has waited for the device.
struct LateLoad {
  Effect load;
  /// How many device accesses had been made at the end of the wait.
  uint64_t waitEnd = 0;
};

/// A buffer that the device may be filling.
struct Reception {
  Buffer buffer;
  /// The write that handed it over.
  Effect handover;
  /// By Role.
  std::array<std::vector<LateLoad>, 2> loads;
};

/// The address of a buffer went to a device register, and stays there.
struct Handover {
  std::array<Effect, 2> write;
  /// Each is the writes that set one transfer up. Nothing says which of them starts it.
  std::vector<std::vector<Kick>> transfers;
};

/// Both builds' handovers. They make the same device accesses, so the count of those is a clock that they share.
struct Transfers {
  std::deque<Handover> handovers;
  std::deque<Reception> receptions;
};

/// An alias of RAM is no device here, since each build has its own layout behind it.
inline bool isAtDevice(LiveRun& run, const Effect& effect) {
  return effect.isAccess() && effect.offset == raw(effect.address) &&
         run.simulator.machine().deviceAt(effect.address) != nullptr;
}

/// Fills a Transfers in. The reference runs ahead and decides what to look at, and the candidate follows it.
class TransferLog final : public Probe {
 public:
  /// `leader` is the reference's log, or null in that one itself.
  TransferLog(Transfers& transfers, const TransferLog* leader) : transfers_(transfers), leader_(leader) {}

  void onEffect(const Effect& effect) override;
  void onAccess(machine::Access& access) override;

 private:
  /// Where a Kick is kept.
  struct Place {
    size_t handover = 0, transfer = 0, kick = 0;
  };
  /// A handover whose register has not been written since.
  struct Channel {
    size_t handover = 0;
    /// How many more effects may belong to its latest transfer.
    unsigned effectsLeft = 0;
  };
  struct Watch {
    size_t reception = 0;
    AddressRange range;
    unsigned accessesLeft = 0;
    /// For each byte, the device accesses made before the handover, or before the last store to it.
    std::vector<uint64_t> storedAt;
    /// The end of a wait on the peripheral that has the buffer, since that was last written. After it, a poll of
    /// another peripheral is no wait for this transfer.
    std::optional<uint64_t> ownWaitEnd;
  };

  Role role() const { return leader_ != nullptr ? Role::Candidate : Role::Reference; }
  void followWaits(const Effect& effect, bool isDevice);

  void lead(const Effect& write);
  bool mayHandOver(const Effect& write) const;
  bool addKick(Channel& channel, const Effect& write);
  std::vector<Buffer> reach(GuestAddress root) const;
  std::optional<Buffer> bufferAt(GuestAddress address) const;
  void expectReplies(const Handover& handover, const Kick& kick);

  void follow(const Effect& write);
  void locate(Buffer& buffer, GuestAddress address) const;

  std::string nameAt(GuestAddress address) const;
  void watch(size_t reception);

  Transfers& transfers_;
  const TransferLog* const leader_;
  uint64_t deviceAccesses_ = 0;
  /// As LateLoad::waitEnd, for the last wait and the one before it.
  uint64_t waitEnd_ = 0, earlierWaitEnd_ = 0;
  /// The last effect's register, if it was a read of a device.
  std::optional<uint64_t> justRead_;
  std::vector<Watch> watches_;

  // For the reference.
  /// By the register's address.
  std::map<uint64_t, Channel> channels_;
  uint64_t bytesKept_ = 0;
  /// By the count of device accesses.
  std::multimap<uint64_t, Place> kicks_;
  /// The pointees of the buffers' addresses, which the candidate's must equal.
  std::map<GuestAddress, Pointee> pointees_;
  /// Receptions that begin at a kick, by its count and the buffer's address.
  std::map<std::pair<uint64_t, GuestAddress>, size_t> receptionsAt_;
};

}  // namespace stickler::check
