#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "isa/hexagon/instruction.h"
#include "isa/hexagon/lanes.h"

namespace stickler::isa::hexagon {

/// Lifts the instructions of one packet. Reads see the state from before the packet, unless they are `.new`; writes are
/// held back until its end, and obey the guard of the instruction being lifted.
class Lifter {
 public:
  Lifter(GuestAddress pc, uint32_t size, unsigned vectorBytes);

  /// `position` is the instruction's place in the packet, which orders its branches.
  void begin(const Instruction& instruction, size_t position, ir::Instruction timing);
  /// What follows is done by the packet as a whole, after its instructions.
  void beginLoopEnd();
  /// After this, brokenRule is final.
  void end();
  ir::Packet finish() &&;
  /// The first rule about reads and writes that the packet was seen to break, or nothing.
  const std::string& brokenRule() const { return brokenRule_; }

  const Instruction& instruction() const { return *instruction_; }
  ir::Builder& builder() { return builder_; }
  VectorFile& vectors();
  GuestAddress pc() const { return pc_; }
  GuestAddress next() const { return pc_ + size_; }

  /// A scalar source.
  Term operator[](size_t index);
  const Operand& source(size_t index) const { return instruction_->sources.at(firstSource_ + index); }
  size_t sourceCount() const { return instruction_->sources.size() - firstSource_; }
  const Operand& result(size_t index = 0) const { return instruction_->results.at(index); }
  /// The sources after it move up, so that an accumulating form sees those of the plain one.
  void dropFirstSource() { ++firstSource_; }
  /// A source's element; an immediate stands for each of them.
  Term sourceLane(size_t source, Lane type, unsigned index);
  /// Whether the instruction runs, if it is conditional.
  std::optional<Term> guard();
  Term word(uint64_t number) { return {builder_, builder_.constant(static_cast<uint32_t>(number)), ir::Width::Bits32}; }

  /// Narrows the value to fit.
  void setResult(Term value, size_t index = 0);
  void setHalves(Term highHalf, Term lowHalf);
  /// From 0 or 1. A predicate gets all zeros or all ones.
  void setTruth(Term truth, size_t index = 0);

  Term read(ir::Register slot, ir::Width width = ir::Width::Bits32);
  /// What the packet has written so far, or else the old value.
  Term readLatest(ir::Register slot, ir::Width width = ir::Width::Bits32);
  void write(ir::Register slot, Term value);
  /// Several writes to one predicate are ANDed.
  void writePredicate(unsigned number, Term value);
  /// For state that the hardware updates implicitly: no packet rule applies, and no later packet waits for it.
  void update(ir::Register slot, Term value);
  /// No instruction of the packet may write this register of a loop that it ends.
  void reserve(ir::Register slot);
  /// For the packet's rules, of a register that is written in some other way.
  void noteWrite(ir::Register slot);
  void breakRule(std::string rule);

  /// Clamps a 64-bit value to the lane's range, and sets USR.OVF if that changes it.
  Term saturate(Term value, Lane type);
  void noteOverflow(Term truth);

  Term load(Term base, uint32_t offset, ir::MemoryForm form, std::optional<Term> condition = {});
  void store(Term base, uint32_t offset, ir::MemoryForm form, Term value, std::optional<Term> condition = {});
  /// Without a condition, it is taken if the guard holds.
  void branch(ir::ExitKind kind, Term target, std::optional<Term> condition = {});
  void trapIf(Term condition, ir::TrapCause cause, Term value, std::string detail);

 private:
  enum class WriteKind : uint8_t { Exclusive, Shared, Update };
  struct Write {
    ir::Register slot{};
    Term value;
    WriteKind kind{};
    std::optional<Guard> guard;
    bool late = false;
    /// For a predicate that is all zeros or all ones: the same as 0 or 1.
    std::optional<Term> truth;
  };
  struct Branch {
    size_t position = 0;
    ir::ExitKind kind{};
    Term target;
    std::optional<Term> condition;
    std::optional<Guard> guard;
  };

  const Write* latestWrite(ir::Register slot) const;
  void record(const Write& write);
  void commit(Write write);
  void checkConflicts(const Write& write);
  void checkProducer(ir::Register slot);
  void finishInstruction();
  Term holds(const Guard& guard);

  ir::Builder builder_;
  GuestAddress pc_;
  uint32_t size_;
  std::vector<Write> writes_;
  unsigned vectorBytes_;
  std::unique_ptr<VectorFile> vectors_;
  std::vector<Branch> branches_;
  std::string brokenRule_;

  const Instruction* instruction_ = nullptr;
  size_t position_ = 0;
  size_t firstSource_ = 0;
  std::array<std::optional<Term>, 6> sources_;
  std::optional<Term> guard_;
  std::optional<Term> overflow_;
};

}  // namespace stickler::isa::hexagon
