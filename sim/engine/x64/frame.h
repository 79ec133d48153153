#pragma once

#include <array>

#include "engine/block.h"
#include "engine/x64/location.h"

namespace stickler::engine::x64 {

/// One host register holds both counts, so that a block pays one add for them: the cycles left in the present slice
/// above these bits, and the packets retired below. Its sign says that the slice is over.
constexpr unsigned kRetiredBits = timing::OutcomeTable::kMarkShift;

constexpr int64_t counterDelta(int64_t cycles, int64_t retired = 0) {
  return retired - cycles * (int64_t{1} << kRetiredBits);
}

/// What generated code assumes, and tests before a block that needs it. Only a write of the rounding mode changes any
/// of it.
constexpr uint8_t assumeEnabled(ir::Unit unit) { return static_cast<uint8_t>(1U << raw(unit)); }
constexpr uint8_t assumeDirty(ir::Unit unit) { return static_cast<uint8_t>(8U << raw(unit)); }
/// The host has the guest's rounding mode, and no floating-point trap is enabled.
constexpr uint8_t kAssumeHostFloat = 64;
/// No vector op is waiting to be resumed.
constexpr uint8_t kAssumeWholeVectors = 128;

/// The host's number for each ir::Rounding that it has, in its control register and in a rounding instruction.
constexpr std::array<uint32_t, 4> kHostRounding = {0, 3, 1, 2};
constexpr unsigned kMxcsrRoundingShift = 13;

/// How many host registers ForwardedVectors has.
constexpr unsigned kForwardingRegisters = 6;

/// The data that generated code shares with C++. It lives in the near area.
struct Frame {
  struct Target {
    uint64_t pc;
    const uint8_t* code;
  };
  static constexpr size_t kTargets = 8192;
  static constexpr size_t targetIndex(uint64_t pc) { return (pc >> 1) % kTargets; }
  /// An empty entry holds an address that does not belong in it.
  static constexpr Target noTarget(size_t index) { return {index == 0 ? 2U : 0U, nullptr}; }

  /// The host's registers, while a service runs.
  std::array<uint64_t, 16> gprs, xmms;
  std::array<uint64_t, 3> arguments;
  uint64_t hostStack;
  /// The top of the stack that generated code runs on.
  const uint8_t* callStack;
  /// The host instruction that touched protected guest memory.
  const uint8_t* faultingCode;
  /// Some generated code uses the host's FPU, so its control register is swapped on the way in and out.
  bool usesFloat;
  uint32_t hostMxcsr, cleanMxcsr, savedMxcsr;
  uint8_t failedAssumptions;
  /// Some generated code keeps vectors in host registers, so a service saves those too.
  bool forwardsVectors;

  /// By the state of a two-bit counter, what a branch subtracts from the counter register: not taken, then taken.
  std::array<std::array<int64_t, 4>, 2> branchPenalties;
  std::array<uint8_t, 64> flagsOfMxcsr;
  alignas(16) std::array<std::array<uint64_t, 2>, 64> constants;
  std::array<std::array<uint8_t, 64>, kForwardingRegisters> forwardedVectors;
  /// The code for indirect jumps' targets.
  std::array<Target, kTargets> targets;
};

/// What generated code asks of C++. Arguments come in rcx or Frame::arguments, and a result goes back in rcx.
enum class Service : uint8_t {
  /// Leave generated code. The interpreter goes on from the site.
  Leave,
  Fault,
  /// Leave, to have the site's block compiled for a higher tier.
  Hot,
  EndOfSlice,
  FindTarget,
  /// From here on they need the site's packet.
  Fetch,
  Access,
  Operands,
  Transfer,
  Call,
  Float,
  /// All of a vector op, and one line of its access.
  Vector,
  VectorLine,
};
constexpr unsigned kServiceBits = 4;

/// All that it takes to make the guest's state exact at one point in generated code.
struct ExitSite {
  struct Live {
    ir::Value value{};
    Location location;
    bool narrow = false;
  };

  Position position;
  /// The op that a service concerns, or for a Transfer the exit.
  uint32_t subject = 0;
  /// What has yet to be added to the counter register.
  int64_t pending = 0;
  Deferred deferred;
  uint32_t uncountedEdge = 0;
  RegisterAssignment registers;
  std::vector<Live> live;
};

inline ExitSite siteAt(const Position& position, const Knowledge& known) {
  return {.position = position,
          .pending = known.pending,
          .deferred = known.deferred,
          .uncountedEdge = known.uncountedEdge,
          .registers = known.registers};
}

}  // namespace stickler::engine::x64
