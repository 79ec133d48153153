#include "isa/hexagon/system.h"

#include <fmt/core.h>

#include "isa/hexagon/forms.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::FloatControl;
using Kind = Operand::Kind;

constexpr uint16_t kSupervisorBase = kControlRegisters;
constexpr uint16_t kSsr = kSupervisorBase + 6, kThreadId = kSupervisorBase + 8;
constexpr uint32_t kUserMode = 1U << 16, kInException = 1U << 17, kCountersEnabled = 1U << 23,
                   kVectorsEnabled = 1U << 31;

constexpr unsigned kUsrFlags = 1, kUsrLoopConfig = 8, kUsrRounding = 22, kUsrTrapEnables = 25;
/// The fields for packet counting and prefetching, which only hold what is written.
constexpr uint32_t kUsrPlainBits = 0x000ffc00;
constexpr uint32_t kGpBits = 0xffffffc0;

constexpr uint64_t kTimerHertz = 19'200'000;

struct Counter {
  /// Of the 64-bit register, its low half and its high half.
  std::array<std::string_view, 3> names;
  uint16_t number = 0;
  Counts counts{};
  bool writable = false;
};

constexpr Counter kCounters[] = {
    {{"upcycle", "upcyclelo", "upcyclehi"}, raw(Control::UpcycleLow), Counts::Cycles},
    {{"pcycle", "pcyclelo", "pcyclehi"}, kSupervisorBase + 30, Counts::Cycles, true},
    {{"pktcount", "pktcountlo", "pktcounthi"}, raw(Control::PacketCountLow), Counts::Packets, true},
    {{"utimer", "utimerlo", "utimerhi"}, raw(Control::UtimerLow), Counts::Time},
};

const Counter* counterAt(unsigned number) {
  const Counter* found = std::ranges::find(kCounters, number & ~1U, &Counter::number);
  return found == std::end(kCounters) ? nullptr : found;
}

/// What a System op asks for: a register's number, and these.
enum Request : uint32_t { kWrite = 1U << 16, kPair = 1U << 17, kInvalidateCode = 1U << 18 };

/// USR has the five flags in the opposite order to the IR.
uint64_t mirrorFlags(uint64_t flags) {
  uint64_t mirrored = 0;
  for (unsigned bit = 0; bit < 5; ++bit) mirrored |= bitField(flags, bit, 1) << (4 - bit);
  return mirrored;
}

uint64_t usrFloatFields(uint64_t flags, uint64_t rounding, uint64_t trapEnables) {
  return mirrorFlags(flags) << kUsrFlags | rounding << kUsrRounding | mirrorFlags(trapEnables) << kUsrTrapEnables;
}

uint64_t floatControlIn(uint64_t usr, uint64_t control, uint64_t = 0) {
  if (control == raw(FloatControl::Saturation)) return usr & 1;
  if (control == raw(FloatControl::Rounding)) return bitField(usr, kUsrRounding, 2);
  return mirrorFlags(usr >> (control == raw(FloatControl::Flags) ? kUsrFlags : kUsrTrapEnables));
}

constexpr FloatControl kFloatControls[] = {FloatControl::Flags, FloatControl::Rounding, FloatControl::TrapEnables,
                                           FloatControl::Saturation};

Term readUsr(Lifter& in) {
  const auto field = [&](FloatControl control) {
    return Term(in.builder(), in.builder().readFloatControl(control), ir::Width::Bits32);
  };
  const std::array fields = {field(FloatControl::Flags), field(FloatControl::Rounding),
                             field(FloatControl::TrapEnables), field(FloatControl::Saturation)};
  return low(call(usrFloatFields, fields[0], fields[1], fields[2])) | fields[3] | in.read(controlSlot(Control::Usr)) |
         in.read(kLoopConfigSlot) << kUsrLoopConfig;
}

void writeUsr(Lifter& in, Term value) {
  for (const FloatControl control : kFloatControls) {
    in.builder().writeFloatControl(control, call(floatControlIn, value, in.word(raw(control))).value());
  }
  in.write(controlSlot(Control::Usr), value & kUsrPlainBits);
  in.update(kLoopConfigSlot, value >> kUsrLoopConfig & 3);
}

Term readControl(Lifter& in, unsigned number) {
  switch (const auto control = static_cast<Control>(number)) {
    case Control::AllPredicates:
      return low(pack(8, kPredicates, [&](unsigned i) { return in.read(predicateSlot(i)); }));
    case Control::Usr: return readUsr(in);
    case Control::Pc: return in.word(raw(in.pc()));
    default: return in.read(controlSlot(control));
  }
}

void writeControl(Lifter& in, unsigned number, Term value) {
  switch (const auto control = static_cast<Control>(number)) {
    case Control::AllPredicates:
      for (unsigned i = 0; i < kPredicates; ++i) in.write(predicateSlot(i), value >> (8 * i) & 0xff);
      break;
    case Control::Usr: writeUsr(in, value); break;
    case Control::Gp: in.write(controlSlot(control), value & kGpBits); break;
    case Control::Reserved5:
    case Control::Pc: break;
    default: in.write(controlSlot(control), value);
  }
}

/// The request for a register that the hart keeps, or nothing for one that lives in slots.
std::optional<uint32_t> requestFor(const Operand& operand) {
  const bool isSupervisors = operand.kind == Kind::System || operand.kind == Kind::SystemPair;
  if (!isSupervisors && counterAt(operand.value) == nullptr) return std::nullopt;
  return (operand.value + (isSupervisors ? kSupervisorBase : 0)) | (operand.isPair() ? uint32_t{kPair} : 0);
}

void liftTransferFrom(Lifter& in) {
  const Operand& source = in.source(0);
  if (const std::optional<uint32_t> request = requestFor(source)) {
    in.setResult({in.builder(), in.builder().system(*request), ir::Width::Bits64});
  } else if (source.isPair()) {
    in.setHalves(readControl(in, source.value + 1), readControl(in, source.value));
  } else {
    in.setResult(readControl(in, source.value));
  }
}

void liftTransferTo(Lifter& in) {
  const Operand& result = in.result();
  if (const std::optional<uint32_t> request = requestFor(result)) {
    in.builder().system(*request | kWrite, in[0].value());
    return;
  }
  writeControl(in, result.value, low(in[0]));
  if (result.isPair()) writeControl(in, result.value + 1, high(in[0]));
}

void liftTrap(Lifter& in) {
  constexpr uint32_t kLinuxSystemCall = 1, kLinuxBreakpoint = 0xdb;
  switch (const uint32_t number = in.source(0).value) {
    case kLinuxSystemCall: return in.builder().trap(ir::TrapCause::SystemCall, 0);
    case kLinuxBreakpoint: return in.builder().trap(ir::TrapCause::Breakpoint, raw(in.pc()));
    default: return in.builder().trap(ir::TrapCause::Unimplemented, 0, fmt::format("trap0(#{})", number));
  }
}

void liftInvalidateCode(Lifter& in) {
  in.builder().synchronise({.kind = ir::Synchronisation::Kind::FenceInstructions});
  in.builder().system(kInvalidateCode);
}

void liftBarrier(Lifter& in) {
  constexpr uint8_t kAll = ir::Synchronisation::kEverything;
  in.builder().synchronise({.kind = ir::Synchronisation::Kind::Fence, .predecessors = kAll, .successors = kAll});
}

}  // namespace

void addSystemForms(Forms& forms) {
  forms.add("A2_tfrcrr A4_tfrcpp Y2_tfrscrr Y4_tfrscpp", Class::System, liftTransferFrom);
  forms.add("A2_tfrrcr A4_tfrpcp Y2_tfrsrcr Y4_tfrspcp", Class::System, liftTransferTo);
  forms.add("J2_trap0", Class::System, liftTrap);
  forms.add("Y2_break", Class::System, [](Lifter& in) { in.builder().trap(ir::TrapCause::Breakpoint, raw(in.pc())); });
  forms.add("Y2_icinva", Class::System, liftInvalidateCode);
  forms.add("Y2_{syncht,barrier}", Class::System, liftBarrier);
  // There is one thread, and the caches hold no data of their own.
  forms.add("Y2_isync J2_pause", Class::System, [](Lifter&) {});
  forms.add("Y2_dc{fetchbo,cleana,cleaninva,inva} Y{4,5}_l2fetch J4_hintjumpr", Class::Alu, [](Lifter&) {});
}

SystemRegisters::SystemRegisters(machine::Machine& machine) : machine_(machine) {
  setStatus(kCountersEnabled | kVectorsEnabled);
}

void SystemRegisters::setStatus(uint32_t value) {
  status_ = value;
  const uint8_t vectors = (value & kVectorsEnabled) != 0 ? machine::unitBit(ir::Unit::Vector) : 0;
  machine_.state.enabledUnits = machine::unitBit(ir::Unit::Float) | vectors;
}

bool SystemRegisters::inUserMode() const { return (status_ & (kUserMode | kInException)) == kUserMode; }

uint64_t SystemRegisters::count(Counts what) const {
  const uint64_t cycles = raw(machine_.state.cycles);
  switch (what) {
    case Counts::Cycles: return cycles + offsets_[raw(Counts::Cycles)];
    case Counts::Packets: return machine_.state.retired + offsets_[raw(Counts::Packets)];
    case Counts::Time: break;
  }
  return static_cast<uint64_t>(__uint128_t{cycles} * kTimerHertz / machine_.model.core.clockHertz);
}

std::vector<machine::SystemRegisterInfo> SystemRegisters::list() {
  std::vector<machine::SystemRegisterInfo> registers = {{"usr", raw(Control::Usr), 4}, {"ssr", kSsr, 4}};
  for (const Counter& counter : kCounters) registers.push_back({std::string(counter.names[0]), counter.number, 8});
  return registers;
}

std::optional<uint64_t> SystemRegisters::peek(uint16_t number) const {
  const machine::CpuState& state = machine_.state;
  if (number == kSsr) return status_;
  if (number == kThreadId) return 0;
  if (number == raw(Control::Usr)) {
    return usrFloatFields(state[FloatControl::Flags], state[FloatControl::Rounding], state[FloatControl::TrapEnables]) |
           state[controlSlot(Control::Usr)] | state[kLoopConfigSlot] << kUsrLoopConfig;
  }
  const Counter* counter = counterAt(number);
  if (counter == nullptr) return std::nullopt;
  return count(counter->counts) >> (number % 2 * 32);
}

bool SystemRegisters::poke(uint16_t number, uint64_t value) {
  machine::CpuState& state = machine_.state;
  if (number == kSsr) {
    setStatus(static_cast<uint32_t>(value));
  } else if (number == raw(Control::Usr)) {
    for (const FloatControl control : kFloatControls) state[control] = floatControlIn(value, raw(control));
    state[controlSlot(Control::Usr)] = value & kUsrPlainBits;
    state[kLoopConfigSlot] = bitField(value, kUsrLoopConfig, 2);
  } else if (const Counter* counter = counterAt(number); counter != nullptr && counter->writable) {
    offsets_[raw(counter->counts)] += value - count(counter->counts);
  } else {
    return false;
  }
  return true;
}

machine::SystemResult SystemRegisters::run(uint64_t request, uint64_t value) {
  if ((request & kInvalidateCode) != 0) {
    machine_.refetchCode();
    return {};
  }
  const auto number = static_cast<uint16_t>(request);
  const bool isPair = (request & kPair) != 0;
  const Counter* counter = counterAt(number);
  if (counter == nullptr && (isPair || !peek(number))) {
    return machine::trapping(
        ir::TrapCause::Unimplemented, 0,
        fmt::format("a transfer of supervisor register s{}", number - kSupervisorBase + (isPair ? 1 : 0)));
  }
  const std::string_view name = counter != nullptr ? counter->names[isPair ? 0 : 1 + number % 2]
                                : number == kSsr   ? "ssr"
                                                   : "htid";
  if (number >= kSupervisorBase && inUserMode()) {
    return machine::trapping(ir::TrapCause::IllegalInstruction, 0, fmt::format("{} needs supervisor mode", name));
  }

  const bool isHidden = counter != nullptr && inUserMode() && (status_ & kCountersEnabled) == 0;
  machine::RegisterAccess access{name, (request & kWrite) != 0, counter != nullptr, value};
  if (!access.isWrite) access.value = isHidden ? 0 : zeroExtend(*peek(number), isPair ? 64 : 32);
  machine_.observer().onRegister(access);
  if (!access.isWrite) return {access.value};

  if (counter != nullptr && !isPair) {
    const unsigned shift = number % 2 * 32;
    value = (count(counter->counts) & ~(lowMask(32) << shift)) | value << shift;
  }
  poke(number, value);
  return {};
}

}  // namespace stickler::isa::hexagon
