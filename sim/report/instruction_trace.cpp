#include <fmt/core.h>

#include <algorithm>

#include "report/step.h"
#include "report/trace_kinds.h"

namespace stickler::report {
namespace {

bool has(const ir::Packet& packet, ir::Opcode opcode) {
  return std::ranges::find(packet.ops, opcode, &ir::Op::opcode) != packet.ops.end();
}

bool writes(const ir::Packet& packet, const machine::RegisterInfo& info) {
  const unsigned slots = (info.bytes + 7U) / 8;
  return std::ranges::any_of(packet.ops, [&](const ir::Op& op) {
    if (ir::isVector(op.opcode) && op.vector->result.exists()) {
      return raw(info.slot) * sizeof(uint64_t) - op.vector->result.offset < op.vector->groupBytes;
    }
    return op.opcode == ir::Opcode::Write && static_cast<unsigned>(raw(op.reg) - raw(info.slot)) < slots;
  });
}

std::unique_ptr<StepWriter> makeWriter(TraceContext& context) {
  switch (context.options.format) {
    case TraceFormat::Spike: return makeSpikeWriter(context);
    case TraceFormat::JsonLines: return makeJsonWriter(context);
    default: return makeTextWriter(context);
  }
}

/// Gathers what each selected packet does. The rest of the program is left to the JIT.
class InstructionTrace final : public Trace, private machine::Observer {
 public:
  InstructionTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file)
      : context_(simulator, options, file), writer_(makeWriter(context_)) {
    simulator.machine().setObserver(this);
  }
  ~InstructionTrace() override { context_.simulator.machine().setObserver(nullptr); }

  void begin() override { setActive(context_.selectsPacket(context_.state.retired)); }

  void finish(const run::Outcome& outcome) override {
    writer_->finish(outcome);
    context_.out.flush();
  }

 private:
  void setActive(bool active) {
    active_ = active;
    context_.simulator.machine().invalidateCode();
  }

  bool tracesRunningPacket() { return active_ && (!filtersCode_ || context_.selectsCode(context_.state.pc)); }

  uint8_t interestIn(const ir::Packet& packet) override {
    if (!active_ || (filtersCode_ && !context_.selectsCode(packet.pc))) return 0;
    TracedPacket& traced = packets_[packet.pc];
    traced = {.returnsFromTrap = has(packet, ir::Opcode::System) && !packet.exits.empty(),
              .text = writer_->describe(packet)};
    for (const machine::RegisterInfo& info : context_.simulator.hart().registers()) {
      if (writes(packet, info)) traced.writes.push_back(&info);
    }
    return machine::kAfterPacket | machine::kAllAccesses | machine::kFloats;
  }

  void afterPacket(const ir::Packet& packet) override {
    // Another observer's interests can bring a packet here too.
    const TracedPacket& traced = packets_[packet.pc];
    if (active_ && !traced.text.empty() && context_.state.retired <= context_.options.to) {
      noteVectorWrites(packet);
      writer_->write(traced, step_);
    }
    if (active_ && context_.state.retired >= context_.options.to) setActive(false);
    forgetStep();
  }

  /// Which registers a group takes depends on the mode, so this cannot be known by the packet's address.
  void noteVectorWrites(const ir::Packet& packet) {
    if (packet.vectors.empty() && !packet.nextMode) return;
    if (context_.simulator.hart().traits().vectorBytes == 0) return;
    bool setsLength = packet.nextMode.has_value();
    for (const auto& vector : packet.vectors) {
      step_.isVector = true;
      step_.vectors |= static_cast<uint32_t>(vector->writes);
      setsLength |= vector->stopsAtFault;
    }
    if (setsLength) noteSystemWrite({.name = "vl", .isWrite = true});
    if (packet.nextMode) noteSystemWrite({.name = "vtype", .isWrite = true});
  }

  void onFixedPoint(machine::FixedPointOperation& operation) override {
    if (operation.result.saturated) step_.floatControls |= 1U << raw(ir::FloatControl::Saturation);
  }

  void onAccess(machine::Access& access) override {
    if (tracesRunningPacket()) step_.accesses.push_back(access);
  }

  void onFloat(machine::FloatOperation& operation) override {
    if (operation.result.flags != 0) step_.floatControls |= 1U << raw(ir::FloatControl::Flags);
  }

  void onFloatControl(machine::FloatControlAccess& access) override {
    if (access.isWrite) step_.floatControls |= 1U << raw(access.control);
  }

  void onRegister(machine::RegisterAccess& access) override {
    if (access.isWrite && tracesRunningPacket()) noteSystemWrite(access);
  }

  void noteSystemWrite(const machine::RegisterAccess& access) {
    const machine::Hart& hart = context_.simulator.hart();
    if (systemRegisters_.empty()) systemRegisters_ = hart.systemRegisters();
    SystemWrite write{.name = access.name, .value = access.value};
    const auto found = std::ranges::find(systemRegisters_, access.name, &machine::SystemRegisterInfo::name);
    if (found != systemRegisters_.end()) {
      write.number = found->number;
      // A register keeps only the bits that it has, but a counter has moved on by the time that it is read back.
      const bool moves = access.isCounter && access.hardwareBits == 0;
      if (!moves) write.value = hart.peekSystemRegister(found->number).value_or(access.value);
    }
    step_.systemWrites.push_back(write);
  }

  void onTrap(const ir::Trap& trap) override {
    forgetStep();
    if (context_.selectsPacket(context_.state.retired) && context_.selectsCode(trap.pc)) writer_->write(trap);
  }

  void forgetStep() {
    step_.accesses.clear();
    step_.systemWrites.clear();
    step_.floatControls = 0;
    step_.isVector = false;
    step_.vectors = 0;
  }

  TraceContext context_;
  const std::unique_ptr<StepWriter> writer_;
  const bool filtersCode_ = !context_.options.functions.empty() || !context_.options.addresses.empty();
  bool active_ = false;
  PacketTable<TracedPacket> packets_;
  std::vector<machine::SystemRegisterInfo> systemRegisters_;
  Step step_;
};

}  // namespace

void writeVector(TraceContext& context, unsigned number) {
  const size_t bytes = context.simulator.hart().traits().vectorBytes;
  context.out.hexDigits(&context.state.vectors[number * bytes], bytes);
}

std::string encodingOf(const ir::Packet& packet, const machine::Memory& memory) {
  std::vector<uint8_t> bytes(packet.size);
  memory.peek(packet.pc, bytes);
  std::string text = "0x";
  for (size_t index = bytes.size(); index-- > 0;) text += fmt::format("{:02x}", bytes[index]);
  return text;
}

std::unique_ptr<Trace> startInstructionTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file) {
  return std::make_unique<InstructionTrace>(simulator, options, file);
}

}  // namespace stickler::report
