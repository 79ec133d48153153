#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// Stickler as a library: load a RISC-V or Hexagon program, run it, observe it, and compare two builds of it.
/// Objects share no state, so each thread may have its own. Numbers that are addresses are the guest's.
namespace stickler::inline v1 {

/// Such as "0.1.0".
std::string_view libraryVersion();

/// A file, a name or an address that cannot be used. What the guest does wrong is an Outcome, never an exception.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string advice) : std::runtime_error(message), help(std::move(advice)) {}

  /// What to do about it; may be empty.
  std::string help;
};

/// A 32-bit RISC-V instruction whose result is yours to compute. Each use of it is an effect.
struct CustomInstruction {
  std::string name;
  /// It is every encoding for which `(encoding & mask) == match`.
  std::uint32_t mask = 0;
  std::uint32_t match = 0;
  /// From the values of `rs1` and `rs2` to that of `rd`.
  std::function<std::uint64_t(std::uint64_t, std::uint64_t)> behaviour;
};

struct Options {
  /// Stock models' names or files, as for --model.
  std::vector<std::string> models;
  std::vector<CustomInstruction> instructions;
  /// The guest's, from argv[1] on.
  std::vector<std::string> arguments;
  /// All of its standard input.
  std::string input;
  /// Objects whose every access is an effect, whatever their type.
  std::vector<std::string> watchedSymbols;
  /// As for --allow-read and --allow-write.
  std::vector<std::filesystem::path> readableFolders;
  std::vector<std::filesystem::path> writableFolders;
  /// Without it, a cycle is an instruction.
  bool timing = true;
  /// Without it, the interpreter runs everything. The results are the same.
  bool jit = true;
};

/// Registers on the bus. Offsets count from the start of the range, and sizes are in bytes.
class Device {
 public:
  virtual ~Device() = default;

  /// Nothing, or false, makes the access fault.
  virtual std::optional<std::uint64_t> read(std::uint64_t offset, unsigned size) = 0;
  virtual bool write(std::uint64_t offset, unsigned size, std::uint64_t value) = 0;
};

/// What is unknown is empty or zero.
struct Location {
  std::uint64_t pc = 0;
  std::string function;
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

/// Something that a volatile object, a device or a control register saw.
struct Effect {
  enum class Kind : std::uint8_t { Read, Write, Marker, Trap, Interrupt, Wait };

  Kind kind{};
  /// "ring.head", "0x10010004" or "mcycle".
  std::string subject;
  /// These two are zero unless it is an access to memory or a device.
  std::uint64_t address = 0;
  unsigned size = 0;
  std::uint64_t value = 0;
  std::uint64_t cycle = 0;
  Location location;
  /// "write ring.head = 1".
  std::string text;
};

struct Outcome {
  enum class Kind : std::uint8_t {
    Exited,
    /// A trap that the guest does not handle.
    Trapped,
    /// It waits or spins for something that cannot come, unless you change its state or raise an interrupt.
    Stuck,
    /// The instructions that were asked for have run.
    LimitReached,
    /// Simulator::pause was called.
    Paused,
  };

  Kind kind{};
  /// What `stickler run` would exit with.
  int status = 0;
  /// For Trapped and Stuck: the cause with its source line, and what to do about it.
  std::string message;
  std::string help;
};

/// One program on one machine. The functions that you give it may use it, but not run it. If one of them throws, the
/// run stops after that instruction and the exception comes out of run().
class Simulator {
 public:
  explicit Simulator(const std::filesystem::path& program, const Options& options = {});
  ~Simulator();
  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;

  /// Runs at most this many more instructions. On a VLIW, all such counts are of packets.
  Outcome run(std::uint64_t limit = UINT64_MAX);
  Outcome step() { return run(1); }
  /// For your own functions: run() returns once the running instruction has retired.
  void pause();

  std::uint64_t instructions() const;
  std::uint64_t cycles() const;
  std::uint64_t pc() const;
  void setPc(std::uint64_t address);
  /// By its name in assembly: "a0", "fs1", "mstatus", "r29". Of a vector register, the low 64 bits.
  std::uint64_t readRegister(std::string_view name) const;
  void writeRegister(std::string_view name, std::uint64_t value);
  /// These reach any mapped memory, and no device.
  void readMemory(std::uint64_t address, std::span<std::uint8_t> bytes) const;
  void writeMemory(std::uint64_t address, std::span<const std::uint8_t> bytes);
  std::optional<std::uint64_t> findSymbol(std::string_view name) const;

  /// The device hides whatever was in its range.
  void attach(std::string name, std::uint64_t base, std::uint64_t size, std::shared_ptr<Device> device);
  /// Lines are numbered as the bits of RISC-V's `mip`, and stay as they are set.
  void setInterrupt(unsigned line, bool raised);

  /// Each replaces any earlier handler; call them between runs. Volatile objects are known from the debug info.
  void onEffect(std::function<void(const Effect&)> handler);
  /// The guest's standard output is stream 1, and its standard error 2. Without a handler, they are dropped.
  void onOutput(std::function<void(int stream, std::string_view bytes)> handler);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

struct Finding {
  /// As in reports: "elided", "fp-moved" and so on; "error", "warning" or "note".
  std::string kind;
  std::string severity;
  std::string subject;
  std::string message;
  std::string help;
  std::uint64_t count = 0;
  std::optional<Location> reference;
  std::optional<Location> candidate;
};

struct Comparison {
  enum class Verdict : std::uint8_t { Clean, Findings, Inconclusive };

  Verdict verdict{};
  /// By severity, and then by time.
  std::vector<Finding> findings;
  std::uint64_t effectsCompared = 0;
  /// What could not be compared, and why the verdict is inconclusive if it is.
  std::vector<std::string> unchecked;
  std::string reason;
  /// The report as `stickler diff` prints it, and with `--format json`.
  std::string text;
  std::string json;
};

/// Where a comparison ends, if the program does not.
struct Limits {
  std::optional<std::string> untilSymbol;
  std::optional<std::uint64_t> maxEffects;
  std::optional<std::uint64_t> maxInstructions;
};

/// Does what `stickler diff` does.
Comparison compare(const std::filesystem::path& reference, const std::filesystem::path& candidate,
                   const Options& options = {}, const Limits& limits = {});

}  // namespace stickler::inline v1
