#include "host/host.h"

#include <fmt/core.h>

#include <csignal>

#include "host/calls.h"
#include "host/exec.h"
#include "image/debug_info.h"
#include "support/log.h"
#include "support/text.h"

namespace stickler::host {

Host::Host(const image::Program& program, machine::Machine& machine, machine::Hart& hart, HostOptions settings)
    : settings_(std::move(settings)),
      guest_(machine, hart),
      console_(machine, settings_.input, settings_.captureOutput),
      sandbox_(Zones(settings_.grants, chooseSysroot(program, settings_.sysroot)), notices_),
      descriptors_(machine, console_, sandbox_),
      layout_(loadIntoMemory(program, guest_, console_)),
      memory_(machine, layout_.heapStart, layout_.mappable),
      signals_(guest_, threads_, program.architecture, layout_.signalReturn, notices_),
      scheduler_(guest_, threads_, signals_, settings_.alarmLine),
      process_{program, guest_, notices_, sandbox_, descriptors_, memory_, threads_, signals_, scheduler_},
      semihosting_(process_, console_, settings_.arguments) {
  if (layout_.stack.size != 0)
    auxiliaryVector_ = startProcess(process_, layout_.stack, settings_.arguments, settings_.environment);
  if (const image::Symbol* toHost = process_.isLinux() ? nullptr : program.findSymbol("tohost")) {
    htif_ = std::make_shared<Htif>(process_, console_);
    machine.attach({toHost->range.base, sizeof(uint64_t)}, htif_);
  }
}

Host::Service Host::serve(const ir::Trap& trap) {
  guest_.machine.state.pc = trap.pc + trap.packetSize;
  process_.endlessWait.reset();
  return trap.cause == ir::TrapCause::Semihosting ? serveSemihosting(trap.pc) : serveSystemCall(trap.pc);
}

Host::Service Host::serveSemihosting(GuestAddress address) {
  const CallResult result = semihosting_.serve(guest_.argument(0), guest_.argument(1));
  memory_.refresh();
  if (process_.endlessWait) {
    guest_.machine.state.pc = address;
    return Service::WaitsForever;
  }
  guest_.setArgument(0, result);
  return Service::Served;
}

Host::Service Host::serveSystemCall(GuestAddress address) {
  const uint64_t number = guest_.machine.state[guest_.hart.traits().systemCallNumber];
  const auto [name, serveCall] = findSystemCall(number);
  // Firmware meant an unknown call for its own handler, so report that it has none.
  if (serveCall == nullptr && process_.program.environment == image::Environment::BareMetal) {
    guest_.machine.state.pc = address;
    return Service::Declined;
  }

  signals_.expireMaskedAlarm();
  Thread& thread = *threads_.current;
  thread.callAddress = address;
  CallArguments arguments{};
  for (size_t index = 0; index < arguments.size(); ++index) arguments.at(index) = guest_.argument(index);
  const CallResult result = serveCall != nullptr ? serveCall(process_, arguments)
                            : name.empty() ? process_.unimplemented(fmt::format("system call {}", number))
                                           : process_.unimplemented(fmt::format("system call {} ({})", number, name));
  if (log::enabled()) {
    log::debug("{}({:#x}, {:#x}, {:#x}) {}", name, arguments[0], arguments[1], arguments[2],
               thread.wait ? "waits" : fmt::format("= {}", result));
  }
  process_.previousCall = name;
  scheduler_.finishCall(result);
  memory_.refresh();
  process_.endlessWait = scheduler_.dispatch();
  return process_.endlessWait ? Service::WaitsForever : Service::Served;
}

bool Host::signal(const ir::Trap& trap) {
  const GuestAddress address{trap.value};
  // SEGV_MAPERR is 1, as are ILL_ILLOPC, BUS_ADRALN, FPE_INTDIV and TRAP_BRKPT.
  SignalInfo info{signalFor(trap.cause), SEGV_MAPERR, raw(trap.pc), true};
  if (info.number == SIGSEGV || info.number == SIGBUS) info.value = trap.value;
  if (info.number == SIGSEGV && (guest_.machine.memory.flagsAt(address) & machine::kMapped) != 0)
    info.code = SEGV_ACCERR;
  const bool isPastFile = info.number == SIGSEGV && memory_.isPastFile(address);
  if (isPastFile) info = {SIGBUS, BUS_ADRERR, trap.value, true};

  const bool isHandled = signals_.deliverFault(info);
  if (!isHandled && isPastFile) {
    addNotice(notices_, {fmt::format("the access to {:#x} in {} lies past the end of a mapped file", trap.value,
                                     printable(image::DebugInfo(process_.program).describe(trap.pc)))});
    signals_.endProgram(SIGBUS);
  }
  scheduler_.driveLine();
  return isHandled || isPastFile;
}

bool Host::wake() { return (htif_ && htif_->finishCommand()) || scheduler_.skipToInterrupt(); }

void Host::flush() {
  if (guest_.machine.exitStatus() && !std::exchange(hasEnded_, true)) {
    memory_.notifyObserver();
    sandbox_.noticePrivateFiles();
  }
  console_.flush();
}

}  // namespace stickler::host
