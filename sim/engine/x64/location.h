#pragma once

#include <array>
#include <optional>

#include "ir/packet.h"

namespace stickler::engine::x64 {

/// Host registers by their encoding. rax and rcx are scratch, as are xmm0 to xmm2.
constexpr uint8_t kRax = 0, kRcx = 1, kBaseRegister = 3, kRsp = 4, kCounterRegister = 15;
constexpr std::array<uint8_t, 11> kAllocatableGprs = {6, 7, 5, 8, 9, 10, 11, 12, 13, 14, 2};
constexpr std::array<uint8_t, 13> kAllocatableXmms = {3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/// Where generated code keeps a guest register or an op's result.
struct Location {
  enum class Kind : uint8_t { Nowhere, Gpr, Xmm, Near, Constant };

  Kind kind = Kind::Nowhere;
  /// The register's encoding, the displacement from the base register, or the constant.
  int64_t number = 0;

  bool is(Kind other) const { return kind == other; }
  bool operator==(const Location&) const = default;
};

/// Nothing is known of higher slots, and they never live in host registers.
constexpr size_t kTrackedRegisters = 96;
constexpr bool isTracked(ir::Register reg) { return raw(reg) < kTrackedRegisters; }

/// Which guest register each host register holds. All others live in the CpuState.
struct RegisterMap {
  static constexpr size_t kSeats = kAllocatableGprs.size() + kAllocatableXmms.size();
  static constexpr uint8_t kNobody = UINT8_MAX;

  struct Seat {
    uint8_t slot = kNobody;
    /// The CpuState's copy may be stale.
    bool dirty : 1 = false;
    /// Only the low half is valid, and the value is its sign extension. A narrow seat is dirty.
    bool narrow : 1 = false;

    bool isTaken() const { return slot != kNobody; }
    ir::Register guest() const { return ir::Register{slot}; }
  };

  std::array<Seat, kSeats> seats;

  static constexpr Location host(size_t seat) {
    return seat < kAllocatableGprs.size()
               ? Location{Location::Kind::Gpr, kAllocatableGprs[seat]}
               : Location{Location::Kind::Xmm, kAllocatableXmms[seat - kAllocatableGprs.size()]};
  }
  std::optional<size_t> find(ir::Register guest) const {
    for (size_t seat = 0; isTracked(guest) && seat < kSeats; ++seat) {
      if (seats[seat].guest() == guest) return seat;
    }
    return std::nullopt;
  }
};

}  // namespace stickler::engine::x64
