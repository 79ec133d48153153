#include "isa/riscv/csr_file.h"

#include <fmt/core.h>

#include "isa/riscv/float_csrs.h"
#include "isa/riscv/vector_state.h"
#include "support/error.h"
#include "support/text.h"

namespace stickler::isa::riscv {
namespace {

using enum Csr::Kind;

constexpr uint8_t kCustomUnit = machine::unitBit(ir::Unit::Custom);
/// In `trapen`, above the five floating-point enables.
constexpr unsigned kDivideTrapBit = 5;
/// Machine mode's three standard lines, and those that are left to the platform.
constexpr uint32_t kInterruptLines = 0xffff0888;

constexpr uint16_t kFirstPmpConfig = 0x3a0, kFirstPmpAddress = 0x3b0;
/// These carry interrupts that bypass `mip`.
constexpr uint32_t kHiddenLines = 1U << machine::InterruptLines::kVectored | 1U << machine::InterruptLines::kPeriodic;

model::BitOperation operationOf(CsrAccess access) {
  switch (access.operation()) {
    case CsrAccess::Operation::Set: return model::BitOperation::Set;
    case CsrAccess::Operation::Clear: return model::BitOperation::Clear;
    default: return model::BitOperation::Write;
  }
}

}  // namespace

CsrFile::CsrFile(const Profile& profile, machine::Machine& machine, Privileged& privileged, StartMode mode)
    : profile_(profile), machine_(machine), privileged_(privileged), counters_(machine) {
  enableTraps(UINT64_MAX);
  applyResetValues();
  if (const std::optional<model::Gate>& gate = machine.model.gate) {
    setGate(mode == StartMode::Process || bitField(readUngated(*find(gate->csr)), gate->bit, 1) != 0);
  }
  if (mode == StartMode::Process) {
    privileged.startProcess();
    counterEnable_ = UINT32_MAX;
  }
}

void CsrFile::applyResetValues() {
  for (const model::CustomRegister& custom : machine_.model.registers) {
    Entry& entry = *find(custom.match);
    if (entry.csr.custom != &custom) continue;
    if (entry.csr.kind != Plain) {
      write(entry, profile_.truncate(custom.resetValue), Writer::Debugger);
    } else if (profile_.hasFloatCsrs() && custom.match >= kFflags && custom.match <= kFcsr) {
      throw UserError(fmt::format("the CSR '{}' cannot have a `result`, as it is the FPU's", printable(custom.name)));
    }
  }
}

void CsrFile::reset() {
  privileged_.reset();
  counterEnable_ = 0;
  for (auto& [number, entry] : entries_) {
    entry.reads = 0;
    if (entry.csr.kind == Plain)
      write(entry, entry.csr.custom != nullptr ? entry.csr.custom->resetValue : 0, Writer::Debugger);
  }
  enableTraps(UINT64_MAX);
  applyResetValues();
}

CsrFile::Entry* CsrFile::find(uint16_t number) const {
  auto found = entries_.find(number);
  if (found == entries_.end()) {
    std::optional<Csr> csr = findCsr(number, profile_, machine_);
    if (!csr) return nullptr;
    const uint64_t resetValue = csr->custom != nullptr ? csr->custom->resetValue : 0;
    found = entries_.emplace(number, Entry{std::move(*csr), resetValue}).first;
  }
  return &found->second;
}

std::optional<std::string> CsrFile::refusal(const Entry* entry, CsrAccess access) const {
  if (entry == nullptr) return fmt::format("this core has no CSR {:#x}; a model file can declare it", access.number());
  const Csr& csr = entry->csr;
  if (csr.isReadOnly() && access.writes()) return csr.name + " is read-only";
  if (privileged_.privilege == Privilege::Machine) return std::nullopt;
  if (csr.leastPrivilege() != raw(Privilege::User)) return csr.name + " needs machine mode";
  if (csr.isCounter() && bitField(counterEnable_, csr.counterIndex(), 1) == 0) {
    return "mcounteren keeps user mode from reading " + csr.name;
  }
  return std::nullopt;
}

machine::RegisterAccess CsrFile::describe(const Csr& csr, bool isWrite, uint64_t value) const {
  // When a line rises depends on the cycle count, so polling `mip` is like polling a counter.
  const bool isTimed = csr.kind == InterruptPending || (csr.custom != nullptr && csr.custom->result.isCounter());
  const uint64_t hardwareBits = csr.kind == Status             ? privileged_.dirtyBits(value)
                                : csr.kind == InterruptPending ? kInterruptLines
                                                               : 0;
  return {csr.name, isWrite, csr.isCounter() || isTimed, value, hardwareBits};
}

machine::SystemResult CsrFile::access(CsrAccess access, uint64_t operand) {
  Entry* entry = find(access.number());
  if (std::optional<std::string> reason = refusal(entry, access)) {
    return machine::trapping(ir::TrapCause::IllegalInstruction, access.encoding.bits, std::move(*reason));
  }
  if (entry->csr.kind == Controller) return {accessController(entry->csr, access, operand)};
  uint64_t old = 0;
  if (access.reads()) {
    machine::RegisterAccess seen = describe(entry->csr, false, read(*entry));
    ++entry->reads;
    machine_.observer().onRegister(seen);
    old = profile_.truncate(seen.value);
  }
  if (access.writes()) {
    const uint64_t value = machine::applyBits(operationOf(access), old, operand);
    write(*entry, value, Writer::Instruction);
    machine::RegisterAccess seen = describe(entry->csr, true, value);
    machine_.observer().onRegister(seen);
  }
  return {old};
}

uint64_t CsrFile::accessController(const Csr& csr, CsrAccess access, uint64_t operand) {
  using Controller = machine::InterruptController;
  Controller& controller = *machine_.controller;
  const auto write = access.writes() ? std::optional(Controller::CsrWrite{operationOf(access), operand}) : std::nullopt;
  const bool isTimed = controller.findCsr(csr.number)->dependsOnTime;
  machine::RegisterAccess found{csr.name, false, isTimed, controller.sampleCsr(csr.number, write),
                                isTimed ? UINT64_MAX : 0};
  if (access.reads()) machine_.observer().onRegister(found);
  const uint64_t result = controller.accessCsr(csr.number, profile_.truncate(found.value), write);
  if (write) {
    machine::RegisterAccess written{csr.name, true, false, machine::applyBits(write->operation, found.value, operand)};
    machine_.observer().onRegister(written);
  }
  return profile_.truncate(result);
}

std::vector<machine::SystemRegisterInfo> CsrFile::list() const {
  std::vector<machine::SystemRegisterInfo> registers;
  for (uint16_t number = 0; number < kCsrNumbers; ++number) {
    const Entry* entry = find(number);
    if (entry != nullptr) registers.push_back({entry->csr.name, number, static_cast<uint8_t>(profile_.xlen() / 8)});
  }
  return registers;
}

std::optional<uint64_t> CsrFile::peek(uint16_t number) const {
  const Entry* entry = find(number);
  return entry != nullptr ? std::optional(read(*entry)) : std::nullopt;
}

bool CsrFile::poke(uint16_t number, uint64_t value) {
  Entry* entry = find(number);
  if (entry == nullptr || entry->csr.isReadOnly()) return false;
  write(*entry, profile_.truncate(value), Writer::Debugger);
  return true;
}

bool CsrFile::holdsGate(const Csr& csr) const { return machine_.model.gate && machine_.model.gate->csr == csr.number; }

void CsrFile::setGate(bool open) {
  machine_.state.enabledUnits = (machine_.state.enabledUnits & ~kCustomUnit) | (open ? kCustomUnit : 0);
}

uint64_t CsrFile::read(const Entry& entry) const {
  uint64_t value = readUngated(entry);
  // A model may enable its custom instructions by a bit that the standard CSR does not store.
  if (holdsGate(entry.csr) && (machine_.state.enabledUnits & kCustomUnit) != 0) {
    value |= uint64_t{1} << machine_.model.gate->bit;
  }
  return profile_.truncate(value);
}

uint64_t CsrFile::readPlain(const Entry& entry) const {
  if (entry.csr.custom == nullptr) return entry.value;
  const model::CustomResult& result = entry.csr.custom->result;
  switch (result.kind) {
    case model::CustomResult::Kind::Sequence: return result.valueAt(entry.reads);
    case model::CustomResult::Kind::Cycles: return raw(machine_.state.cycles);
    case model::CustomResult::Kind::Retired: return machine_.state.retired;
    default: return entry.value;
  }
}

uint64_t CsrFile::readUngated(const Entry& entry) const {
  const Csr& csr = entry.csr;
  const machine::CpuState& state = machine_.state;
  switch (csr.kind) {
    case Zero: return 0;
    case Plain: return readPlain(entry);
    case Float: {
      uint64_t value = 0;
      for (const FloatField& field : floatFieldsOf(csr.number)) value |= uint64_t{state[field.control]} << field.lowest;
      return value;
    }
    case Vector: return readVectorCsr(csr.number, state, profile_);
    case Status: return privileged_.status();
    case Isa: return profile_.misa | profile_.topBit() >> (profile_.is64() ? 0 : 1);
    case InterruptEnable: return privileged_.mie;
    case InterruptPending: return machine_.interrupts.pending(state.cycles) & ~kHiddenLines;
    case TrapVector: return privileged_.vector().value_or(0);
    case ExceptionPc: return privileged_.mepc;
    case Cause: return privileged_.cause();
    case TrapValue: return privileged_.mtval;
    case CounterEnable: return counterEnable_;
    case CounterInhibit: return counters_.inhibited();
    case EventSelector: return counters_.selector(csr.counterIndex());
    case Counter: return counters_.read(csr.counterIndex());
    case CounterHigh: return counters_.read(csr.counterIndex()) >> 32;
    case JumpTable: return state[kJumpTableSlot];
    case PmpConfig: return privileged_.pmp.config(csr.number - kFirstPmpConfig);
    case PmpAddress: return privileged_.pmp.address(csr.number - kFirstPmpAddress);
    case Controller: return machine_.controller->sampleCsr(csr.number, std::nullopt);
    case TrapEnable: return state[ir::FloatControl::TrapEnables] | state[kDivideTrapSlot] << kDivideTrapBit;
  }
  return 0;
}

void CsrFile::write(Entry& entry, uint64_t value, Writer writer) {
  const Csr& csr = entry.csr;
  if (holdsGate(csr)) setGate(bitField(value, machine_.model.gate->bit, 1) != 0);
  switch (csr.kind) {
    case Zero:
    case Isa:
    case InterruptPending: break;
    case Plain: entry.value = value; break;
    case Float:
      for (const FloatField& field : floatFieldsOf(csr.number)) {
        machine_.state[field.control] = bitField(value, field.lowest, field.bits);
      }
      break;
    // The others are read-only.
    case Vector: machine_.state[ir::kVectorStart] = value % profile_.vlen; break;
    case Status: privileged_.setStatus(value); break;
    case InterruptEnable: privileged_.mie = value & kInterruptLines; break;
    case TrapVector: privileged_.setVector(value); break;
    case ExceptionPc: privileged_.mepc = alignDown(value, profile_.has('c') ? 2 : 4); break;
    case Cause: privileged_.setCause(value); break;
    case TrapValue: privileged_.mtval = value; break;
    case CounterEnable: counterEnable_ = static_cast<uint32_t>(value); break;
    case CounterInhibit: counters_.inhibit(static_cast<uint32_t>(value), writer); break;
    case EventSelector: counters_.select(csr.counterIndex(), value, writer); break;
    case Counter:
    case CounterHigh: writeCounter(csr, value, writer); break;
    // Its low bits are a mode, of which only zero is defined.
    case JumpTable: machine_.state[kJumpTableSlot] = alignDown(value, 64); break;
    case PmpConfig: privileged_.pmp.setConfig(csr.number - kFirstPmpConfig, value); break;
    case PmpAddress: privileged_.pmp.setAddress(csr.number - kFirstPmpAddress, value); break;
    case Controller:
      machine_.controller->accessCsr(csr.number, read(entry), {{model::BitOperation::Write, value}});
      break;
    case TrapEnable: enableTraps(value); break;
  }
}

void CsrFile::writeCounter(const Csr& csr, uint64_t value, Writer writer) {
  const unsigned shift = csr.kind == CounterHigh ? 32 : 0;
  const uint64_t otherHalf = counters_.read(csr.counterIndex()) & ~(lowMask(profile_.xlen()) << shift);
  counters_.write(csr.counterIndex(), otherHalf | value << shift, writer);
}

void CsrFile::enableTraps(uint64_t mask) {
  const model::TrapModel& traps = machine_.model.core.traps;
  machine_.state[ir::FloatControl::TrapEnables] = mask & traps.floatExceptions;
  machine_.state[kDivideTrapSlot] = traps.divideByZero ? bitField(mask, kDivideTrapBit, 1) : 0;
}

}  // namespace stickler::isa::riscv
