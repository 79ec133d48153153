#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/effect.h"
#include "check/report.h"
#include "machine/observer.h"

namespace stickler::run {
class Simulator;
}

namespace stickler::check {

class Build;

/// A finding in one run. Its site is in `finding.candidate`, whichever build that run is of.
struct TimedFinding {
  /// How many packets had retired.
  uint64_t retired = 0;
  Finding finding;
};

/// A stack's high-water mark.
struct StackUse {
  /// The array's name or "heap". Empty for a stack that is no object, such as the one that a linker script gives.
  std::string name;
  GuestAddress top{};
  uint64_t usedBytes = 0, bytes = 0;
};

/// The rules that need no reference: `abi` and `stack-overflow`. Make it before the run starts. It may be given hooks
/// that it has not asked for.
class StrictRules final : public machine::Observer {
 public:
  enum class Mode : uint8_t {
    Check,
    StopAtError,
    /// Only `stacks` is of use, so it follows few calls.
    MeasureStacks,
  };

  StrictRules(run::Simulator& simulator, const Build& build, Mode mode);
  ~StrictRules() override;

  /// In the order of time.
  const std::vector<TimedFinding>& findings() const;
  /// In the order of their first use.
  std::vector<StackUse> stacks() const;
  HeapPlace heapPlaceOf(GuestAddress address) const;
  /// As Report::unchecked.
  std::vector<std::string> unchecked() const;
  /// The register of this name holds a global register variable.
  bool isReserved(const std::string& name);

  uint8_t interestIn(const ir::Packet& packet) override;
  const uint32_t* gateOf(const ir::Packet& packet) override;
  void beforePacket(const ir::Packet& packet) override;
  void afterPacket(const ir::Packet& packet) override;
  void onStackPointer(GuestAddress next) override;
  void onRegister(machine::RegisterAccess& access) override;
  void onTrap(const ir::Trap& trap) override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stickler::check
