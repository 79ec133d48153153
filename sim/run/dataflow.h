#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "machine/cpu_state.h"

namespace stickler::run {

/// A register whose value the hardware decides.
struct Input {
  /// Or the number of a CSR.
  GuestAddress address{};
  uint8_t size = 0;
  bool isCsr = false;

  auto operator<=>(const Input&) const = default;
};

struct SymbolicValue;
using SymbolicPointer = std::shared_ptr<const SymbolicValue>;

/// How a value was computed from reads of inputs.
struct SymbolicValue {
  /// Constant, Load for an input, or an integer op on the operands.
  ir::Op op;
  SymbolicPointer a, b, c;
  uint64_t value = 0;
  /// Its nodes, counting a shared one each time.
  unsigned size = 1;

  /// For an input: which, what the program last wrote to it, and how many reads came before.
  Input input;
  uint64_t held = 0;
  uint64_t sequence = 0;
};

/// Concolic execution: tracks the values that were read from inputs through registers and memory, as expressions.
class Dataflow {
 public:
  struct Loaded {
    uint64_t value = 0;
    /// Empty for memory, and for a device whose behaviour is modelled.
    std::optional<Input> input;
    uint64_t held = 0;
  };
  /// Gives the value for a Load op, or with a size of zero for a System op. An empty result postpones the packet.
  using Loader = std::function<std::optional<Loaded>(GuestAddress address, uint8_t size)>;

  /// The state must be that from before the packet. False if it was postponed, and then nothing has changed.
  bool step(const ir::Packet& packet, const machine::CpuState& state, const Loader& load);

  /// These two are about the ops of the latest packet. The symbolic value is null unless it depends on an input.
  uint64_t valueOf(ir::Value op) const { return op == ir::Value::None ? 0 : values_[raw(op)]; }
  SymbolicPointer symbolicOf(ir::Value op) const { return op == ir::Value::None ? nullptr : symbolic_[raw(op)]; }
  GuestAddress addressOf(const ir::Op& access) const;

  void forget();

 private:
  struct Stored {
    SymbolicPointer symbolic;
    uint8_t size = 0;
  };

  SymbolicPointer combine(const ir::Op& op, uint64_t value) const;
  SymbolicPointer loaded(const ir::Op& op, const Loaded& source);
  void store(const ir::Op& op);

  std::vector<uint64_t> values_;
  std::vector<SymbolicPointer> symbolic_;
  std::map<ir::Register, SymbolicPointer> registers_;
  std::map<GuestAddress, Stored> memory_;
  uint64_t reads_ = 0;
};

}  // namespace stickler::run
