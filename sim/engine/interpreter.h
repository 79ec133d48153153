#pragma once

#include <optional>
#include <utility>

#include "engine/context.h"

namespace stickler::engine {

/// Runs the IR op by op. It defines what the JIT must do, and does whatever the JIT leaves out.
class Interpreter {
 public:
  explicit Interpreter(Context& context) : context_(context), state_(context.state), values_(context.values) {}

  /// Runs from the context's position to the end of its block. It returns early at the limit, for a request of the
  /// machine, after a device access, and with a trap.
  std::optional<ir::Trap> runBlock(uint64_t retiredLimit);

  /// Whether a System op or a device may have changed the interrupts since this was last asked.
  bool takeSystemChange() { return std::exchange(systemChanged_, false); }

 private:
  /// Each of these returns false after setting `trap_`.
  bool runOps(const ir::Packet& packet, uint32_t first, const timing::PacketCost& cost);
  bool access(const ir::Op& op, uint64_t& result);
  bool vector(const ir::Op& op, uint64_t& result);
  bool floating(const ir::Op& op, uint64_t& result);
  bool system(const ir::Op& op, uint64_t& result);
  bool raise(ir::TrapCause cause, uint64_t trapValue, const std::string& detail = {});

  void sample(const machine::Access& access);
  uint64_t floatControl(const ir::Op& op);
  void leaveBlock(Block& block);
  uint64_t operand(ir::Value value) const { return value == ir::Value::None ? 0 : values_[raw(value)]; }

  Context& context_;
  machine::CpuState& state_;
  Values& values_;
  uint8_t interest_ = 0;
  bool systemChanged_ = false;
  ir::Trap trap_;
};

}  // namespace stickler::engine
