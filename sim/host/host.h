#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/htif.h"
#include "host/loader.h"
#include "host/semihosting.h"

namespace stickler::host {

struct HostOptions {
  std::vector<std::string> arguments;
  std::shared_ptr<SharedInput> input;
  bool captureOutput = false;
  Grants grants;
  /// The interrupt line for SIGALRM and time slices, if the program is a process.
  std::optional<unsigned> alarmLine;
  std::vector<std::string> environment;
  Path sysroot;
};

/// Loads a program, and serves its system calls, semihosting and HTIF.
class Host {
 public:
  Host(const image::Program& program, machine::Machine& machine, machine::Hart& hart, HostOptions settings);

  enum class Service : uint8_t { Declined, Served, WaitsForever };
  /// Serves a SystemCall or Semihosting trap, and steps over it.
  Service serve(const ir::Trap& trap);
  /// Enters a process's signal handler, if it has one for the trap.
  bool signal(const ir::Trap& trap);
  /// After WaitsForever: what for, and why it cannot come.
  const Notice& endlessWait() const { return *process_.endlessWait; }
  /// The hart has taken the host's interrupt, which is for SIGALRM or the end of a time slice.
  void takeInterrupt() { scheduler_.interrupt(); }
  /// The program is waiting. Does what would end that, if there is anything.
  bool wake();

  /// Called whenever a run stops. Throws a UserError if output was lost.
  void flush();
  const std::vector<Notice>& notices() const { return notices_; }
  bool startedThreads() const { return scheduler_.hasStartedThreads(); }

  // For debuggers.
  Process& process() { return process_; }
  AddressRange auxiliaryVector() const { return auxiliaryVector_; }

 private:
  Service serveSemihosting(GuestAddress address);
  Service serveSystemCall(GuestAddress address);

  const HostOptions settings_;
  std::vector<Notice> notices_;
  Guest guest_;
  Console console_;
  Sandbox sandbox_;
  Descriptors descriptors_;
  const MemoryLayout layout_;
  AddressSpace memory_;
  Threads threads_;
  Signals signals_;
  ThreadScheduler scheduler_;
  Process process_;
  Semihosting semihosting_;
  std::shared_ptr<Htif> htif_;
  AddressRange auxiliaryVector_;
  bool hasEnded_ = false;
};

}  // namespace stickler::host
