#pragma once

#include <array>
#include <map>
#include <string_view>

#include "host/address_space.h"
#include "host/descriptors.h"
#include "host/guest.h"
#include "host/scheduler.h"
#include "image/program.h"

namespace stickler::host {

/// Everything that the host keeps for a guest.
struct Process {
  static constexpr uint64_t kStackBytes = 8U << 20;
  /// The unit of times(), which the auxiliary vector announces.
  static constexpr uint64_t kTicksPerSecond = 100;

  struct Limit {
    uint64_t soft = UINT64_MAX;
    uint64_t hard = UINT64_MAX;
  };

  const image::Program& program;
  Guest& guest;
  std::vector<Notice>& notices;
  Sandbox& sandbox;
  Descriptors& descriptors;
  AddressSpace& memory;
  Threads& threads;
  Signals& signals;
  ThreadScheduler& scheduler;
  /// The call that was just served waits for this, which can never come.
  std::optional<Notice> endlessWait;
  /// Where the dynamic loader is, if there is one.
  AddressRange loader;
  /// The resource limits that the guest has set.
  std::map<uint64_t, Limit> limits;
  /// The name of the system call before the one that is being served.
  std::string_view previousCall;

  /// newlib gives some of the same numbers older meanings.
  bool isLinux() const { return program.environment == image::Environment::Linux; }
  bool usesNewlib() const {
    const bool isStripped = program.environment == image::Environment::ProxyKernel && program.symbols.empty();
    return isStripped || program.findSymbol("_impure_ptr") != nullptr;
  }
  bool isHexagon() const { return program.architecture == image::Architecture::Hexagon; }

  /// Tells the user afterwards that this is not implemented, and gives the error for the guest.
  CallResult unimplemented(const std::string& what, CallResult error = -ENOSYS) const;
};

}  // namespace stickler::host
