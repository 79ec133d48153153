#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "machine/cells.h"
#include "machine/machine.h"

namespace stickler::machine {

/// Chooses among a board's interrupt sources, and tells the hart where their handlers are. A board has one.
class InterruptController : public Cells {
 public:
  /// How the hart enters a handler.
  struct Entry {
    /// Nothing if `mtvec` decides, as it does without a controller.
    std::optional<GuestAddress> handler;
    /// What `mcause` gets beside the code.
    uint64_t causeBits = 0;
    /// The hardware saves the caller-saved registers, and `mret` restores them.
    bool savesRegisters = false;
    /// Interrupts stay on, and the hardware keeps the trap registers of a handler that is preempted.
    bool nests = false;
  };

  /// What an instruction writes to a CSR.
  struct CsrWrite {
    model::BitOperation operation{};
    uint64_t operand = 0;
  };

  struct CsrInfo {
    uint16_t number = 0;
    std::string_view name;
    bool dependsOnTime = false;
    /// As Nuclei's `jalmnxti`: unless the CSR reads as zero, the instruction calls that address, and runs again on
    /// return.
    bool calls = false;
    /// An access stores this other CSR on the stack, in the word that its operand says.
    std::optional<uint16_t> pushes;
  };

  /// `line` is the hart's line that it drives: the external interrupt, or InterruptLines::kVectored.
  InterruptController(const model::DeviceModel& model, Machine& machine, unsigned line);

  unsigned line() const { return line_; }
  unsigned sources() const { return layout_.sources; }
  bool isEnabled(unsigned source) const { return source < sources() && sources_[source].enabled; }
  /// Whether a device or the program has raised it, or will.
  bool isDriven(unsigned source) const { return pendingFrom(source) != kNever; }
  /// Whether the source would reach the hart now if it were pending.
  bool accepts(unsigned source) const { return isEnabled(source) && passes(source); }
  /// The pending and accepted source with the highest priority.
  std::optional<unsigned> mostUrgent() const;
  /// Makes the source pending until it is taken, unless it is already.
  void raise(unsigned source);

  // The hart calls these. With no source, the trap is an exception or none of the controller's.

  /// Whether `mtvec` keeps both of its mode bits.
  virtual bool extendsVector() const { return false; }
  /// The CLIC's mode, in which `mie` has no effect, and `mcause` mirrors fields of `mstatus`.
  virtual bool replacesLines(uint64_t /*mtvec*/) const { return false; }
  virtual Entry entryOf(std::optional<unsigned> /*source*/, uint64_t /*mtvec*/) const { return {}; }
  virtual void enterTrap(std::optional<unsigned> /*source*/) {}
  /// `source` is the one that this `mret` belongs to.
  virtual void returnFromTrap(std::optional<unsigned> /*source*/) {}
  /// Whether the hardware saves and restores registers now.
  virtual bool savesRegisters() const { return false; }
  virtual bool endsWaitAtOnce() const { return false; }

  virtual std::span<const CsrInfo> csrs() const { return {}; }
  /// Null unless it is one of these.
  const CsrInfo* findCsr(uint16_t number) const;
  /// Reads a CSR without side effects. The sample holds no address, so a comparison can replay it in another build.
  virtual uint64_t sampleCsr(uint16_t /*number*/, std::optional<CsrWrite> /*write*/) const { return 0; }
  /// Completes the access with that sample, and gives the value for `rd`.
  virtual uint64_t accessCsr(uint16_t /*number*/, uint64_t sample, std::optional<CsrWrite> /*write*/) { return sample; }

  bool isStandIn(uint64_t /*offset*/) const override { return false; }
  bool isSteady(uint64_t offset) const override { return !dependsOnTime(offset); }
  std::optional<uint64_t> peek(uint64_t /*offset*/, uint8_t /*size*/) const override { return std::nullopt; }

 protected:
  struct Source {
    bool enabled = false;
    /// It is pending whatever its line does.
    bool latched = false;
    /// Its handler is running.
    bool active = false;
    uint32_t priority = 0;
  };

  /// Whether an enabled source has the priority to reach the hart now.
  virtual bool passes(unsigned source) const = 0;
  /// Whether the source with the higher number, `later`, is served before `earlier`.
  virtual bool outranks(unsigned later, unsigned earlier) const {
    return sources_[later].priority > sources_[earlier].priority;
  }
  /// When its input is high.
  virtual Cycles inputFrom(unsigned source) const {
    return machine_.interrupts.raisedFrom(model::kFirstSource + source);
  }

  Cycles pendingFrom(unsigned source) const { return sources_[source].latched ? Cycles{} : inputFrom(source); }
  bool isPending(unsigned source) const { return pendingFrom(source) <= machine_.state.cycles; }

  /// The pending and enabled source that goes first, of those that the predicate holds for.
  template <typename Predicate>
  std::optional<unsigned> firstOf(Predicate isEligible) const {
    std::optional<unsigned> best;
    for (unsigned source = 0; source < sources(); ++source) {
      if (sources_[source].enabled && isPending(source) && isEligible(source) && (!best || outranks(source, *best)))
        best = source;
    }
    return best;
  }

  /// One bit for each of `count` sources.
  template <typename Predicate>
  uint64_t bitsFrom(uint64_t first, unsigned count, Predicate holds) const {
    uint64_t bits = 0;
    for (unsigned bit = 0; bit < count && first + bit < sources(); ++bit)
      bits |= static_cast<uint64_t>(holds(static_cast<unsigned>(first + bit))) << bit;
    return bits;
  }

  /// Applies the bits to one flag of each of `count` sources.
  void writeBits(uint64_t first, unsigned count, bool Source::* flag, model::BitOperation operation, uint64_t bits);
  /// Call it after any change of state.
  void update();

  uint64_t hartCsr(uint16_t number) const;
  void setHartCsr(uint16_t number, uint64_t value) const;
  unsigned pointerBytes() const;
  /// The nth address in a table of them; zero if it is not in memory.
  GuestAddress tableEntry(uint64_t table, unsigned index) const;

  Machine& machine_;
  const model::ControllerLayout layout_;
  std::vector<Source> sources_;

 private:
  const unsigned line_;
  const InterruptLines::Wire wire_;
};

/// The platform-level interrupt controller, with the one context of the hart's machine mode.
std::shared_ptr<InterruptController> makePlic(const model::DeviceModel& model, Machine& machine);
/// The core-local interrupt controller, as of version 0.9 of its specification, or Nuclei's ECLIC.
std::shared_ptr<InterruptController> makeClic(const model::DeviceModel& model, Machine& machine);
/// One in the style of Arm's NVIC, such as WCH's PFIC.
std::shared_ptr<InterruptController> makeVectored(const model::DeviceModel& model, Machine& machine);
/// Hazard3's Xh3irq, which is all CSRs.
std::shared_ptr<InterruptController> makeHazard3(const model::DeviceModel& model, Machine& machine);

}  // namespace stickler::machine
