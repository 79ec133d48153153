#pragma once

#include <memory>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "machine/reservation.h"
#include "support/types.h"

namespace stickler::machine {

enum PageFlag : uint8_t {
  kReadable = 1,
  kWritable = 2,
  kExecutable = 4,
  kMapped = 8,
  /// A device or a watch has been put somewhere on the page.
  kSpecial = 16,
  kHasDevice = 32,
  /// The engine keeps a record of which of its bytes are plain.
  kMeasured = 64,
};
constexpr uint8_t kAllPermissions = kReadable | kWritable | kExecutable;

/// Guest RAM: one reserved host range, whose host protection mirrors the guest's, between two guard zones. Below it
/// lies the near area, for the tables that generated code reaches from the same base register.
class Memory {
 public:
  static constexpr unsigned kPageBits = 12;
  static constexpr uint64_t kPageSize = 1U << kPageBits;
  /// RAM lies below this address; devices can be anywhere.
  static constexpr uint64_t kAddressLimit = uint64_t{1} << 34;
  static constexpr uint64_t kGuardBytes = 1U << 20;

  Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  /// Maps the pages that the range touches, or changes their permissions and keeps their bytes. New pages are zero.
  /// Throws a UserError if the range passes the address limit.
  void map(AddressRange range, uint8_t permissions);
  /// Maps whole pages that show a file of the host's.
  void mapFile(AddressRange range, uint8_t permissions, int descriptor, uint64_t offset, bool isWritable);
  void unmap(AddressRange range);
  /// Sets kSpecial, kHasDevice or kMeasured, which stay set across map and unmap.
  void mark(AddressRange range, uint8_t flags);

  uint8_t flagsAt(GuestAddress address) const {
    return raw(address) < kAddressLimit ? pageFlags_[raw(address) >> kPageBits] : 0;
  }
  /// Every page of the range has all these flags.
  bool allows(AddressRange range, uint8_t flags) const;

  /// The guest's own bytes, if it may use them in this way. Devices and watches are bypassed.
  std::optional<std::span<uint8_t>> view(AddressRange range, uint8_t permissions) const;
  /// For loaders and debuggers: these need only that the range is mapped.
  bool peek(GuestAddress address, std::span<uint8_t> bytes) const;
  bool poke(GuestAddress address, std::span<const uint8_t> bytes);

  /// The guest's address of a byte, if that is one of its own.
  std::optional<GuestAddress> addressOf(const uint8_t* byte) const {
    const uint64_t address = reinterpret_cast<uintptr_t>(byte) - reinterpret_cast<uintptr_t>(base_);
    return address < kAddressLimit ? std::optional(GuestAddress{address}) : std::nullopt;
  }

  uint8_t* base() const { return base_; }
  const uint8_t* pageFlags() const { return pageFlags_; }

  /// Shadow memory: one byte for each guest address, readable wherever the guest has mapped a page. It starts as
  /// read-only zeros, so it does not count against a strict overcommit limit.
  uint8_t* reserveShadow();
  void allowShadowWrites(GuestAddress page);
  /// Zeroed bytes in the near area. They cost nothing until they are touched.
  uint8_t* allocateNear(uint64_t bytes);
  template <typename Plain>
  Plain& constructNear() {
    return *new (allocateNear(sizeof(Plain))) Plain{};
  }
  template <typename Integer>
  std::span<Integer> arrayNear(size_t count) {
    return {reinterpret_cast<Integer*>(allocateNear(count * sizeof(Integer))), count};
  }

 private:
  template <typename Copy>
  bool copyUnprotected(AddressRange range, uint8_t needed, Copy copy) const;
  void protect(uint64_t address, uint64_t bytes, uint8_t permissions) const;
  void raiseShadowAccess(uint64_t part, Reservation::Access access);

  const Reservation reservation_;
  uint8_t* const base_;
  /// Where in the reservation the near area starts so far.
  uint64_t nearStart_;
  uint8_t* pageFlags_;
  std::optional<Reservation> shadow_;
  /// What each part of the shadow allows, or will once there is one.
  std::vector<Reservation::Access> shadowParts_;
};

}  // namespace stickler::machine
