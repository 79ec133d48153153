#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/types.h"

namespace stickler::model {

struct MemoryModel {
  AddressRange range;
  bool writable = true;
};

enum class DeviceKind : uint8_t {
  Cells,
  ReadToClear,
  Window,
  Sequence,
  Ready,
  Timer,
  InterruptSource,
  Trap,
  Alias,
  Uart,
  Clint,
  Finisher,
};

constexpr unsigned kLastInterruptLine = 31;

/// A device as a model file declares it. Its kind says which fields count; docs/models.md describes them.
struct DeviceModel {
  std::string name;
  DeviceKind kind{};
  AddressRange range;
  /// What each register holds at reset.
  uint64_t value = 0;
  /// The bytes of a register.
  uint8_t width = 4;
  std::vector<uint64_t> values;
  bool repeats = false;
  uint64_t step = 1;

  /// Ready: the bits that come on after a write to the trigger, or to the device itself, and how many reads later.
  uint64_t readyBits = 0;
  std::optional<GuestAddress> trigger;
  uint64_t triggerBits = 0;
  uint64_t busyReads = 0;

  /// Timer and Clint: cycles for each tick.
  uint64_t divider = 1;
  /// InterruptSource: the cycle at which it first fires, and then how often, if not zero.
  uint64_t first = 0;
  uint64_t period = 0;
  unsigned line = 0;

  GuestAddress aliasOf{};
};

/// Later devices hide earlier ones.
struct Board {
  /// Bare-metal programs get the default board beneath this one.
  bool inherits = true;
  std::vector<MemoryModel> memories;
  std::vector<DeviceModel> devices;
};

/// The most that one range of RAM may hold.
constexpr uint64_t kMaximumMemoryBytes = uint64_t{8} << 30;

}  // namespace stickler::model
