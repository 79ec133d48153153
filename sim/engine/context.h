#pragma once

#include <array>

#include "engine/block_cache.h"
#include "engine/memory_path.h"
#include "engine/miss_sampler.h"
#include "engine/vector_unit.h"

namespace stickler::engine {

/// The results of the running packet's ops.
using Values = std::array<uint64_t, ir::kMaxPacketOps>;

/// What the interpreter and the JIT share.
struct Context {
  Context(machine::Machine& hardware, machine::Hart& frontEnd, timing::Core& timingCore)
      : machine(hardware),
        state(hardware.state),
        hart(frontEnd),
        traits(frontEnd.traits()),
        core(timingCore),
        blocks(hardware, frontEnd, timingCore),
        memory(hardware, timingCore, traits.addressWidth),
        vectors(hardware, memory, traits.floatRules),
        values(hardware.memory.constructNear<Values>()) {}

  void count(std::span<const timing::EventCount> events) const {
    if (!state.countsEvents) return;
    for (const timing::EventCount& event : events) state[event.event] += event.count;
  }

  /// The rounding of a Float op, which may be invalid if it comes from the control register.
  ir::Rounding roundingOf(const ir::Op& op) const {
    return op.rounding == ir::Rounding::Dynamic ? ir::Rounding{state[ir::FloatControl::Rounding]} : op.rounding;
  }

  ir::FloatResult evaluate(const ir::Op& op, const ir::FloatOperands& operands) const {
    return op.floatOp == ir::FloatOp::Custom
               ? op.floatFunction(operands, roundingOf(op))
               : ir::evaluate(op.floatOp, op.format, operands, roundingOf(op), traits.floatRules);
  }

  machine::Machine& machine;
  machine::CpuState& state;
  machine::Hart& hart;
  const machine::HartTraits& traits;
  timing::Core& core;
  BlockCache blocks;
  MemoryPath memory;
  VectorUnit vectors;
  MissSampler sampler{state};
  Values& values;
  Position position;
  Cycles issueTime{};
};

}  // namespace stickler::engine
