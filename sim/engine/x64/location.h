#pragma once

#include <array>
#include <vector>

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

/// Which guest registers live in host registers. All others live in the CpuState.
struct RegisterMap {
  struct Binding {
    ir::Register guest{};
    Location host;
    /// The CpuState's copy may be stale.
    bool written = true;
  };

  std::vector<Binding> bindings;

  const Binding* find(ir::Register guest) const {
    for (const Binding& binding : bindings) {
      if (binding.guest == guest) return &binding;
    }
    return nullptr;
  }
};

}  // namespace stickler::engine::x64
