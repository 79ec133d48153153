#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "support/types.h"

namespace stickler::isa::hexagon {

constexpr uint32_t kWordBytes = 4, kMaxPacketWords = 4;

struct Operand {
  enum class Kind : uint8_t {
    Immediate,
    General,
    Pair,
    Predicate,
    Control,
    ControlPair,
    System,
    SystemPair,
    Vector,
    VectorPair,
    VectorPredicate,
    Other,
  };

  Kind kind{};
  /// An immediate with its extender, a branch's absolute target, or a register's number. A pair has that of its low
  /// half.
  uint32_t value = 0;
  /// It takes the value that this packet gives the register.
  bool isNew = false;

  bool isPair() const { return kind == Kind::Pair || kind == Kind::ControlPair || kind == Kind::SystemPair; }
};

/// The `if (!p0.new)` of a conditional instruction.
struct Guard {
  uint8_t predicate = 0;
  bool sense = true;
  bool isNew = false;

  Guard opposite() const { return {predicate, !sense, isNew}; }
  bool operator==(const Guard&) const = default;
};

/// What decides which instructions may share a packet.
struct SlotConstraints {
  /// A mask of the slots that can run it.
  uint8_t slots = 0;
  bool solo = false;
  /// It may be grouped only with ALU32 and integer XTYPE instructions.
  bool onlyWithInteger = false;
  bool isFloat = false;
  bool loads = false;
  bool stores = false;
  bool branches = false;
  bool canBranchFirst = false;
  bool canBranchSecond = false;
  /// Its predicate result comes too late for `.new`.
  bool latePredicate = false;
};

/// One instruction, with the operands that its encoding implies made explicit.
struct Instruction {
  /// LLVM's name for the opcode.
  std::string_view name;
  std::vector<Operand> results;
  /// In LLVM's order, without the guard. A register that is updated in place comes first.
  std::vector<Operand> sources;
  std::optional<Guard> guard;
  SlotConstraints grouping;

  bool isVector() const { return name.starts_with("V6_"); }
  bool nameHas(std::string_view part) const { return name.find(part) != std::string_view::npos; }
  bool usesNewValue() const { return std::ranges::any_of(sources, &Operand::isNew); }
};

struct DecodedPacket {
  enum class Status : uint8_t {
    Legal,
    /// Each word is an instruction, but they may not stand together.
    Rejected,
    /// No word among the first four ends the packet.
    TooLong,
    /// A constant extender stands before nothing that it can extend.
    StrayExtender,
    /// A new-value operand points at no instruction that produces one.
    NoProducer,
    Undefined,
    Truncated,
  };

  Status status{};
  uint32_t size = 0;
  /// From the highest slot down, which is also the order of their accesses to memory.
  std::vector<Instruction> instructions;
  bool endsInnerLoop = false;
  bool endsOuterLoop = false;
  /// If the status is Undefined, the word that is no instruction.
  uint32_t badWord = 0;
};

}  // namespace stickler::isa::hexagon
