#pragma once

#include <optional>
#include <vector>

#include "engine/passes/access_runs.h"
#include "engine/passes/facts.h"
#include "engine/passes/upper_halves.h"
#include "engine/x64/assembly.h"
#include "engine/x64/register_cache.h"
#include "engine/x64/vector_forwarding.h"

namespace stickler::engine::x64 {

/// What is known of an op's result.
struct ValueState {
  Location location;
  /// The index of the last op that needs it; the number of ops stands for the exits.
  uint32_t lastUse = 0;
  uint32_t uses = 0;
  /// A comparison or a scaled index that its one user emits itself.
  bool deferred = false;
  uint8_t addressSteps = 0;
  bool boxed = false;
  bool extended = false;
  /// It is in a host register, whose upper half is not valid.
  bool narrow = false;
};

/// Emits the packets of one block, keeping track of where each value is. The emit* functions for the families of ops
/// work through it.
///
/// rax and rcx belong to the op that is being emitted. Only a result that the very next op takes stays in rax.
class BlockEmitter {
 public:
  BlockEmitter(Assembly& assembly, const Region::Node& node, const Knowledge& start, const RegisterAssignment& usual,
               Tier regionTier);

  /// Emits all the compilable packets. The values of the last one's exits stay available.
  void emit();
  Knowledge knowledge() const { return {registers.map, facts, pending, deferred_, uncountedEdge_}; }

  const ir::Packet& packet() const { return *node_.packets[packet_]; }
  std::span<const ir::Packet* const> laterPackets() const { return std::span(node_.packets).subspan(packet_ + 1); }
  const timing::PacketCost& packetCost() const { return block_.costs[packet_]; }
  bool isBesideWatch() const { return (block_.besideWatches >> packet_ & 1) != 0; }
  bool missesOften() const { return (block_.frequentMisses >> packet_ & 1) != 0; }
  ValueState& operator[](ir::Value value) { return values_[raw(value)]; }
  ValueState& result() { return values_[op_]; }
  Location at(ir::Value value) const;
  /// The guest register that holds the value, and has not changed since it was read.
  std::optional<ir::Register> sourceRegister(ir::Value value) const;

  x86::Gp inRegister(ir::Value value, const x86::Gp& scratch);
  asmjit::Operand registerOrMemory(ir::Value value, ir::Width width, const x86::Gp& scratch);
  /// As above, or an immediate.
  asmjit::Operand operand(ir::Value value, ir::Width width, const x86::Gp& scratch);
  /// Sets the host's flags, and gives the condition under which the value is not zero.
  x86::CondCode test(ir::Value value);
  x86::CondCode compare(ir::Op comparison);

  /// The best register for the op's result. It may hold an operand, so write it last, and after anything that can
  /// leave.
  x86::Gp destination() const;
  /// With `extends`, the result is the sign extension of the register's low half.
  void define(const x86::Gp& reg, bool extends = false);
  /// The guest's register, if the result is about to be written to one that lives in an xmm register.
  std::optional<x86::Xmm> floatDestination() const;
  void define(const x86::Xmm& reg, bool keepsLowHalf);

  /// A site from which the interpreter can run the present op, and all after it.
  uint32_t site();
  /// Puts the op's operands in Frame::arguments. The function that it gives can be called later, from cold code.
  std::function<void()> argumentPasser(const ir::Op& op) const;

  Assembly& code;
  const Tier tier;
  Context& context;
  RegisterCache registers;
  Facts facts;
  ForwardedVectors forwarded;
  /// The guest's rounding mode, while the host has not been given it.
  std::optional<ir::Rounding> guestOnlyRounding;
  /// What has yet to be added to the counter register.
  int64_t pending;
  /// Which accesses test the data filter. In an access run none does if the probes have found every line, and else all.
  enum class LineTests : uint8_t { Unsettled, None, All };
  LineTests lineTests = LineTests::Unsettled;

 private:
  void testAssumptions();
  void emitAccessRun(uint32_t first, const AccessRun& run);
  void emitPackets(uint32_t first, size_t count);
  void emitPacket();
  void emitFetches();
  void emitStackTest(int32_t step);
  void emitOp(const ir::Op& op);
  void emitPure(ir::Op op);
  void analyseUses();
  void emitRead(const ir::Op& op);
  void emitWrite(const ir::Op& op);
  void moveSettledLines(const ir::Op& write);

  Shape shapeOf(ir::Value value) const;
  void widen(ir::Value value);
  void widenOperands(const ir::Op& op);

  const ir::Op* userAfter(uint32_t index, uint32_t& userIndex) const;
  bool isNeededAfter(const Location& location, uint32_t index) const;
  std::optional<x86::Gp> freeTemporary(uint32_t index) const;
  x86::Gp destinationOf(uint32_t index) const;
  bool staysInScratch(uint32_t index) const;

  const Region::Node& node_;
  Block& block_;
  std::span<const uint8_t> temporaries_;
  std::vector<ValueState> values_;
  Deferred deferred_;
  uint32_t uncountedEdge_;
  uint32_t packet_ = 0;
  uint32_t op_ = 0;
  /// No op of the packet has had an effect yet, so the interpreter can start it again.
  bool repeatable_ = true;
};

}  // namespace stickler::engine::x64
