#include "isa/riscv/privileged.h"

#include "isa/harts.h"
#include "isa/riscv/encoding.h"

namespace stickler::isa::riscv {
namespace {

using ir::TrapCause;
using machine::InterruptLines;

// The fields of mstatus.
constexpr uint64_t kMie = 1U << 3, kMpie = 1U << 7, kMpp = 3U << 11, kFs = 3U << 13, kFsInitial = 1U << 13;
constexpr uint64_t kMprv = 1U << 17, kTw = 1U << 21, kUxl64 = uint64_t{2} << 32;

// A CLIC shows two of them in mcause too.
constexpr uint64_t kCauseMpie = 1U << 27, kCauseMpp = 3U << 28;

constexpr uint64_t kVs = 3U << 9, kVsInitial = 1U << 9;

/// The field that says whether a unit is off, and whether it is dirty.
constexpr std::pair<uint8_t, uint64_t> kUnitFields[] = {{machine::unitBit(ir::Unit::Float), kFs},
                                                        {machine::unitBit(ir::Unit::Vector), kVs}};

/// The value of `mcause`, or nothing for a trap that only the simulator sees.
std::optional<uint64_t> exceptionCode(TrapCause cause, Privilege from) {
  switch (cause) {
    case TrapCause::FetchMisaligned: return 0;
    case TrapCause::FetchFault: return 1;
    case TrapCause::IllegalInstruction:
    case TrapCause::UnitDisabled: return 2;
    case TrapCause::Breakpoint:
    case TrapCause::Semihosting: return 3;
    case TrapCause::LoadMisaligned: return 4;
    case TrapCause::LoadFault: return 5;
    case TrapCause::StoreMisaligned: return 6;
    case TrapCause::StoreFault: return 7;
    case TrapCause::SystemCall: return 8 + raw(from);
    // The first of the codes that are set aside for custom use.
    case TrapCause::DivideByZero: return 24;
    case TrapCause::FloatException: return 25;
    default: return std::nullopt;
  }
}

}  // namespace

uint64_t Privileged::status() const {
  uint64_t status = status_ | (profile_.is64() ? kUxl64 : 0);
  for (const auto& [unit, field] : kUnitFields) {
    if ((machine_.state.dirtyUnits & unit) != 0 || (status & field) == field) status |= field | profile_.topBit();
  }
  return status;
}

void Privileged::setStatus(uint64_t value) {
  status_ = value & (kMie | kMpie | kMprv | kTw | (profile_.has('f') ? kFs : 0) | (profile_.has('v') ? kVs : 0));
  // MPP holds only modes that exist.
  if ((value & kMpp) == kMpp) status_ |= kMpp;
  machine::CpuState& state = machine_.state;
  for (const auto& [unit, field] : kUnitFields) {
    state.dirtyUnits &= ~unit;
    state.enabledUnits = (state.enabledUnits & ~unit) | ((status_ & field) != 0 ? unit : 0);
  }
  noteMode();
}

void Privileged::noteMode() {
  const bool isUser = privilege == Privilege::User;
  pmp.setMode(isUser, isUser || (status_ & (kMprv | kMpp)) == kMprv);
}

std::optional<uint64_t> Privileged::vector() const {
  const bool keepsModes = machine_.controller && machine_.controller->extendsVector();
  return mtvec_ && !keepsModes ? *mtvec_ & ~uint64_t{2} : mtvec_;
}

bool Privileged::isInClicMode() const {
  return machine_.controller && mtvec_ && machine_.controller->replacesLines(*mtvec_);
}

uint64_t Privileged::cause() const {
  if (!isInClicMode()) return mcause_;
  return (mcause_ & ~(kCauseMpp | kCauseMpie)) | ((status_ & kMpp) != 0 ? kCauseMpp : 0) |
         ((status_ & kMpie) != 0 ? kCauseMpie : 0);
}

void Privileged::setCause(uint64_t value) {
  mcause_ = value;
  if (!isInClicMode()) return;
  status_ = (status_ & ~(kMpp | kMpie)) | ((value & kCauseMpp) == kCauseMpp ? kMpp : 0) |
            ((value & kCauseMpie) != 0 ? kMpie : 0);
  noteMode();
}

uint64_t Privileged::dirtyBits(uint64_t status) const {
  return profile_.topBit() | ((status & kFs) != 0 ? kFs : 0) | ((status & kVs) != 0 ? kVs : 0);
}

void Privileged::startProcess() {
  privilege = Privilege::User;
  setStatus(kFsInitial | kVsInitial | kTw);
  mie = 1U << kAlarmLine;
}

void Privileged::reset() {
  privilege = Privilege::Machine;
  mtvec_.reset();
  mepc = mcause_ = mtval = mie = 0;
  frames_.clear();
  pmp.reset();
  setStatus(0);
}

uint32_t Privileged::unmaskedInterrupts() const {
  const uint32_t vectored = machine_.controller && machine_.controller->line() == InterruptLines::kVectored
                                ? 1U << InterruptLines::kVectored
                                : 0;
  return (isInClicMode() ? 0 : mie) | vectored |
         (machine_.periodicHandlers.empty() ? 0 : 1U << InterruptLines::kPeriodic);
}

uint32_t Privileged::enabledInterrupts() const {
  return privilege == Privilege::User || (status_ & kMie) != 0 ? unmaskedInterrupts() : 0;
}

bool Privileged::acceptsInterrupt(unsigned number) const {
  const auto isEnabled = [lines = enabledInterrupts()](unsigned line) { return bitField(lines, line, 1) != 0; };
  if (number < model::kFirstSource) return isEnabled(number);
  if (number < model::kFirstPeriodic) {
    const machine::InterruptController* controller = machine_.controller.get();
    return controller != nullptr && isEnabled(controller->line()) && controller->accepts(number - model::kFirstSource);
  }
  if (number - model::kFirstPeriodic >= machine_.periodicHandlers.size()) return false;
  const machine::PeriodicHandler& periodic = machine_.periodicHandlers[number - model::kFirstPeriodic];
  return isEnabled(InterruptLines::kPeriodic) &&
         (periodic.address || (mtvec_ && (periodic.cause >= InterruptLines::kLines || isEnabled(periodic.cause))));
}

/// Programs write zero to `mtvec` to remove their handler, so zero counts as a handler only if there is code there.
bool Privileged::hasHandler() const { return mtvec_ && (*mtvec_ != 0 || fetch(machine_.memory, GuestAddress{})); }

std::optional<GuestAddress> Privileged::handlerOf(std::optional<unsigned> number) const {
  return (number ? routeInterrupt(machine_, vector(), *number) : routeException(machine_, vector(), 0)).handler;
}

uint64_t Privileged::trapValue(const ir::Trap& trap) const {
  switch (trap.cause) {
    case TrapCause::IllegalInstruction:
    case TrapCause::UnitDisabled: return fetch(machine_.memory, trap.pc).value_or(Encoding{}).bits;
    case TrapCause::Interrupt: return 0;
    default: return trap.value;
  }
}

bool Privileged::enterHandler(const ir::Trap& trap) {
  const bool isInterrupt = trap.cause == TrapCause::Interrupt;
  const std::optional<uint64_t> code = isInterrupt ? trap.value : exceptionCode(trap.cause, privilege);
  if (!code) return false;
  TrapRoute route = isInterrupt ? routeInterrupt(machine_, vector(), *code) : routeException(machine_, vector(), *code);
  if (!route.handler) return false;
  route.handler = GuestAddress{profile_.truncate(raw(*route.handler))};
  // A handler that cannot start would be entered for ever, and the first cause would be lost.
  const bool failedAtOnce = !isInterrupt && trap.pc == route.handler && privilege == Privilege::Machine;
  if (failedAtOnce || !fetch(machine_.memory, *route.handler)) return false;

  machine_.state[kReservationSlot] = 0;
  machine_.state.pc = frames_.enter(route, {mepc, mcause_, mtval, status_});
  mepc = raw(trap.pc);
  mcause_ = route.code | route.causeBits | (isInterrupt ? profile_.topBit() : 0);
  mtval = trapValue(trap);
  status_ =
      (status_ & ~(kMpie | kMpp)) | ((status_ & kMie) != 0 ? kMpie : 0) | (privilege == Privilege::Machine ? kMpp : 0);
  if (!route.nests) status_ &= ~kMie;
  privilege = Privilege::Machine;
  noteMode();
  return true;
}

uint64_t Privileged::returnFromTrap() {
  const uint64_t target = mepc;
  ++machine_.trapReturns;
  privilege = (status_ & kMpp) != 0 ? Privilege::Machine : Privilege::User;
  status_ = (status_ & ~(kMie | kMpp)) | ((status_ & kMpie) != 0 ? kMie : 0) | kMpie;
  if (privilege == Privilege::User) status_ &= ~kMprv;
  if (const std::optional<TrapFrames::TrapRegisters> outer = frames_.leave()) {
    mepc = outer->mepc;
    mcause_ = outer->mcause;
    mtval = outer->mtval;
    status_ = (status_ & ~(kMpie | kMpp)) | (outer->mstatus & (kMpie | kMpp));
  }
  noteMode();
  return target;
}

bool Privileged::mayWait() const { return privilege == Privilege::Machine || (status_ & kTw) == 0; }

}  // namespace stickler::isa::riscv
