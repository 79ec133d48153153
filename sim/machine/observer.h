#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "ir/vector.h"

namespace stickler::machine {

class Device;

constexpr uint8_t kWidestAccess = sizeof(uint64_t);

/// A load or store that succeeded.
struct Access {
  GuestAddress address{};
  uint8_t size = 0;
  bool isStore = false;
  bool atomic = false;
  /// The bytes, zero-extended. An observer may replace what a load gives.
  uint64_t value = 0;
  /// Null for memory.
  const Device* device = nullptr;
};

/// One vector load or store.
struct VectorAccess {
  /// The active ones that succeeded, in order. An observer may replace what they load.
  std::span<Access> elements;
};

/// One lane of a vector operation that rounds by FloatControl::FixedRounding, or can saturate.
struct FixedPointOperation {
  const ir::VectorOp& op;
  uint64_t a = 0, b = 0;
  ir::FixedRounding rounding{};
  /// An observer may replace it.
  ir::FixedPointResult& result;
};

/// A floating-point operation, or one active lane of a vector of them, before its result and flags take effect. An
/// observer may replace them.
struct FloatOperation {
  const ir::Op& op;
  ir::FloatOperands operands;
  /// Never Dynamic: `op.rounding` tells whether it came from the control register.
  ir::Rounding rounding{};
  ir::FloatResult result;
};

/// An observer may replace the value, of a write too.
struct FloatControlAccess {
  ir::FloatControl control{};
  bool isWrite = false;
  uint64_t value = 0;
};

/// A read or write of a counter or control register, other than the floating-point controls.
struct RegisterAccess {
  /// It lives as long as the hart.
  std::string_view name;
  bool isWrite = false;
  /// It counts time or events, so two builds read different values.
  bool isCounter = false;
  /// An observer may replace what a read gives.
  uint64_t value = 0;
  /// Bits that the hardware sets by itself, such as the FPU's dirty state or a pending interrupt.
  uint64_t hardwareBits = 0;
};

/// A marker or custom coprocessor instruction.
struct Marker {
  /// It lives as long as the hart.
  std::string_view name;
  /// The encoding without its register numbers.
  uint64_t encoding = 0;
  std::array<uint64_t, 2> operands{};
  /// An observer may replace it.
  uint64_t result = 0;
  bool resultIsCounter = false;
};

/// Bytes that cross between the guest and the host.
struct HostTransfer {
  enum class Kind : uint8_t { Output, Input, Clock };

  Kind kind{};
  /// The guest's file descriptor; consoles are 0 and 1.
  int stream = 0;
  /// An observer may replace the bytes of a Clock.
  std::span<uint8_t> bytes;
  /// Empty for a console. Otherwise the file's name as it was opened, from the working folder. One with a random name,
  /// as from mkstemp or tmpfile, is "(temporary file N)".
  std::string_view file;
  /// Where in the file the bytes lie. For a console, how many came before them on its stream.
  uint64_t offset = 0;
  /// Where they lie in the guest's memory, unless they came from a register or a device.
  std::optional<GuestAddress> address;
  /// The bytes are the contents of a writable shared mapping, reported at munmap, msync or exit.
  bool isMapping = false;
};

/// What an observer wants to hear about one packet. The JIT leaves any such packet to the interpreter.
enum Interest : uint8_t {
  kBeforePacket = 1,
  kAfterPacket = 2,
  kAllAccesses = 4,
  kFloats = 8,
  /// With kAllAccesses: the accesses count as effects, as if the memory were watched.
  kAsIfWatched = 16,
  /// For onStackPointer. Generated code makes the test itself, so this interest alone needs no gate.
  kStackWindow = 128,
};

/// Hears what the guest does, without changing any counter. Any hook may call Machine::requestStop.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A mask of Interest. Asked when a packet is translated; Machine::invalidateCode has it asked again.
  virtual uint8_t interestIn(const ir::Packet& /*packet*/) { return 0; }
  /// A counter that switches this packet's hooks off while it is zero, or null. Generated code tests it in line.
  virtual const uint32_t* gateOf(const ir::Packet& /*packet*/) { return nullptr; }

  /// A stop requested here comes before the packet runs, and the hook is not repeated when the run resumes.
  virtual void beforePacket(const ir::Packet& /*packet*/) {}
  /// The packet has retired and been charged its cycles, and the state's `pc` is the next one.
  virtual void afterPacket(const ir::Packet& /*packet*/) {}
  /// Accesses to devices and watched memory, and all those of a packet with kAllAccesses.
  virtual void onAccess(Access& /*access*/) {}
  /// Called in place of onAccess, if any element would reach that.
  virtual void onVectorAccess(VectorAccess& access) {
    for (Access& element : access.elements) onAccess(element);
  }
  /// These three need kFloats.
  virtual void onFixedPoint(FixedPointOperation& /*operation*/) {}
  virtual void onFloat(FloatOperation& /*operation*/) {}
  virtual void onFloatControl(FloatControlAccess& /*access*/) {}

  /// The running packet is about to put the stack pointer outside the window, at this address.
  virtual void onStackPointer(GuestAddress /*next*/) {}

  virtual void onRegister(RegisterAccess& /*access*/) {}
  virtual void onMarker(Marker& /*marker*/) {}
  /// Before the guest's handler is entered, or the run ends for want of one. Not for calls that the host serves.
  virtual void onTrap(const ir::Trap& /*trap*/) {}
  /// The hart is about to wait for an interrupt. False makes it go on at once.
  virtual bool onWait() { return true; }
  virtual void onHostTransfer(HostTransfer& /*transfer*/) {}
};

}  // namespace stickler::machine
