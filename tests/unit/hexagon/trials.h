#pragma once

#include <array>

#include "encodings.h"

namespace stickler::test {

/// The state that trial_driver.S loads before a packet, and saves in the same place after it.
struct ScalarState {
  uint32_t code = 0;
  uint32_t branched = 0;
  std::array<uint32_t, 32> r{};
  uint32_t sa0 = 0, lc0 = 0, sa1 = 0, lc1 = 0, m0 = 0, m1 = 0, cs0 = 0, cs1 = 0, frameLimit = 0, frameKey = 0;
  uint32_t ugp = 0, gp = 0, usr = 0, predicates = 0;
  std::array<uint32_t, 16> memory{};
};

/// In a program of HVX trials, this follows each ScalarState.
struct VectorState {
  using Vector = std::array<uint32_t, 32>;

  std::array<Vector, 2> memory{};
  std::array<Vector, 8> v{};
  /// A byte for each bit.
  std::array<Vector, 4> q{};
};

constexpr uint32_t kDriverAddress = 0x100000, kCodeAddress = 0x110000, kStateAddress = 0x1000000;

/// Packets, each with a state in which it can run: its accesses stay in that state's memory, and it branches to the
/// driver's mark.
class Trials {
 public:
  Trials(const Encodings& encodings, bool vectors, uint64_t seed)
      : encodings_(encodings), vectors_(vectors), random_(seed) {}

  /// False if no operands could be found that make it runnable.
  bool add(const Encodings::Opcode& opcode);

  size_t stateBytes() const { return sizeof(ScalarState) + (vectors_ ? sizeof(VectorState) : 0); }
  const std::vector<Sample>& samples() const { return samples_; }
  const std::string& code() const { return code_; }
  const std::string& states() const { return states_; }

 private:
  std::optional<Sample> aimed(Sample sample, const Encodings::Opcode& opcode) const;
  void append(const Sample& sample, const ScalarState& state);
  GuestAddress pc() const { return GuestAddress{kCodeAddress + code_.size()}; }
  uint32_t memoryAddress() const;

  const Encodings& encodings_;
  bool vectors_;
  Random random_;
  std::vector<Sample> samples_;
  std::string code_;
  std::string states_;
};

}  // namespace stickler::test
