#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "check/fences.h"
#include "image/labels.h"
#include "ir/trap.h"
#include "support/types.h"

namespace stickler::image {
struct Layout;
}

namespace stickler::check {

/// What an effect acts on. Two builds agree on it whatever addresses they chose.
struct Subject {
  enum class Kind : uint8_t {
    /// An object with static storage.
    Global,
    /// A variable in a stack frame, whichever call it belongs to.
    Local,
    /// Memory that has no name, such as the heap.
    Memory,
    Device,
    /// A counter or control register.
    Register,
    /// A marker or coprocessor instruction.
    Instruction,
    /// A trap's cause, or an interrupt line.
    Event,
    /// The host's clock.
    Clock,
  };

  Kind kind{};
  std::string name;
  /// Tells apart things of one name: the file and function that declare a static or a local.
  std::string scope;
  /// An object's type, if it is known.
  std::shared_ptr<const image::Layout> layout;
};

enum class SubjectId : uint32_t {};

/// The subjects of one run or comparison.
class Subjects {
 public:
  /// Subjects of the same kind, name and scope are one, and keep the first layout that is given.
  SubjectId intern(Subject subject);
  const Subject& operator[](SubjectId id) const { return subjects_[raw(id)]; }
  Subject::Kind kindOf(SubjectId id) const { return kinds_[raw(id)]; }
  size_t size() const { return subjects_.size(); }

  /// The names that an SVD file gives the device registers seen so far, by address.
  std::map<uint64_t, std::string> registerNames;

 private:
  std::deque<Subject> subjects_;
  /// Apart, because every effect asks for one.
  std::vector<Subject::Kind> kinds_;
  std::map<std::tuple<Subject::Kind, std::string, std::string>, SubjectId> ids_;
};

/// Where the bits of a value came from. Only a pass that traces them knows.
struct Provenance {
  /// The program has never given these bits a value.
  uint64_t unsetBits = 0;
  /// These were computed from addresses, as a hash is.
  uint64_t derivedBits = 0;
  bool isPointer = false;
  /// Which element is accessed was computed from addresses.
  bool hasDerivedPlace = false;
  /// It happens under a branch on such bits.
  bool underDerivedBranch = false;
  /// Its value, its place or that it happens depends on what an earlier error has touched.
  bool followsError = false;
};

/// A place in a block that an allocator has given out.
struct HeapPlace {
  /// Which of the run's allocations made the block, from 1, and how many there have been. Zero if it is not known.
  uint32_t block = 0, allocations = 0;
  uint32_t offset = 0;
};

/// Something that the bus or a register saw.
struct Effect {
  enum class Kind : uint8_t {
    Read,
    Write,
    Marker,
    Trap,
    Interrupt,
    /// The hart waited for an interrupt.
    Wait,
  };
  enum class Area : uint8_t { Other, Stack, Heap };

  Kind kind{};
  /// In bytes, for memory and devices.
  uint8_t size = 0;
  /// It may be a plain access, so it is no fault if the other build lacks it.
  bool optional = false;
  /// It read time or events.
  bool isCounter = false;
  /// What it read is which interrupts are pending. That depends on time, and measures none.
  bool readsPending = false;
  /// It wrote a time, to a timer.
  bool setsTime = false;
  image::Label label = image::Label::Unknown;
  /// It is, or is half of, an atomic instruction. A plain load or store that is atomic has only its label.
  bool isAtomicInstruction = false, acquires = false, releases = false;
  /// It is a load-reserved.
  bool reserves = false;
  /// For a local: its slot may be another variable's at this time.
  bool hasDoubtfulName = false;
  /// For a marker whose format is not declared: the register that its second operand's field names, if any.
  uint8_t secondRegister = 0;
  /// Nothing since the last jump has set that register, so the field may well be an immediate.
  bool isSecondIdle = false;
  Area area = Area::Other;
  /// A trap handler made it, or one has run shortly before.
  bool inHandler = false, followsInterrupt = false;
  SubjectId subject{};
  /// Into an object. For a device it is the address, for a marker the encoding, for a trap the ir::TrapCause, and for
  /// an interrupt its number.
  uint64_t offset = 0;
  /// What was read or written, or a marker's result.
  uint64_t value = 0;
  /// A marker's.
  std::array<uint64_t, 2> operands{};
  /// The bits of `value` that depend on timing. They are not compared, and a candidate's read gets the reference's.
  uint64_t timedBits = 0;
  /// If the value that is written points into a local: a hash of that one's name, and how far into it.
  uint32_t targetLocal = 0, targetOffset = 0;
  HeapPlace heap;
  Fences fences;
  Provenance provenance;

  // The rest says where and when it happened in its own build, and is never part of its identity.

  GuestAddress address{};
  GuestAddress pc{};
  /// The calls that led here, innermost first: an address within each calling instruction, or zero.
  std::array<GuestAddress, 2> callers{};
  /// The stack pointer at the function's entry, or zero.
  GuestAddress frame{};
  /// Packets before this one. Effects of one packet share it.
  uint64_t retired = 0;
  Cycles cycles{};

  bool isAccess() const { return size != 0; }
  bool isAtomic() const { return label == image::Label::Atomic || isAtomicInstruction; }
  bool isFault() const { return kind == Kind::Trap && offset != raw(ir::TrapCause::SystemCall); }
};

inline bool isSameSite(const Effect& a, const Effect& b) { return a.pc == b.pc && a.callers == b.callers; }

/// A packet does not say which of these two comes first: only a store has a place among its other accesses.
bool areUnorderedInPacket(const Effect& a, const Effect& b);

/// "status", "ring.slots[2].head", "0x10010004" or "mcycle".
std::string nameOf(const Effect& effect, const Subjects& subjects);

/// "read  mcycle" or "write work = 1".
std::string describe(const Effect& effect, const Subjects& subjects);

/// For a sentence: "read of mcycle" or "write to work".
std::string phraseOf(const Effect& effect, const Subjects& subjects);

}  // namespace stickler::check
