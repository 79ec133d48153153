#include <algorithm>

#include "machine/controllers.h"

namespace stickler::machine {
namespace {

constexpr uint16_t kMstatus = 0x300, kMtvec = 0x305, kMscratch = 0x340, kMepc = 0x341, kMcause = 0x342;
constexpr uint16_t kMtvt = 0x307, kMnxti = 0x345, kOldMintstatus = 0x346, kMintthresh = 0x347, kMintstatus = 0xfb1;
constexpr uint16_t kMscratchcsw = 0x348, kMscratchcswl = 0x349;
constexpr uint16_t kMsubm = 0x7c4, kMtvt2 = 0x7ec, kJalmnxti = 0x7ed;
constexpr unsigned kPreviousLevelBit = 16, kCodeBits = 12;

constexpr InterruptController::CsrInfo kClicCsrs[] = {
    {kMtvt, "mtvt"},
    {kMnxti, "mnxti", true},
    {kOldMintstatus, "mintstatus"},
    {kMintstatus, "mintstatus"},
    {kMintthresh, "mintthresh"},
    {kMscratchcsw, "mscratchcsw"},
    {kMscratchcswl, "mscratchcswl"},
    // Nuclei's own.
    {kMsubm, "msubm"},
    {kMtvt2, "mtvt2"},
    {.number = kJalmnxti, .name = "jalmnxti", .dependsOnTime = true, .calls = true},
    {.number = 0x7eb, .name = "pushmsubm", .pushes = kMsubm},
    {.number = 0x7ee, .name = "pushmcause", .pushes = kMcause},
    {.number = 0x7ef, .name = "pushmepc", .pushes = kMepc},
};
constexpr size_t kStandardClicCsrs = 7;

class Clic : public InterruptController {
 public:
  Clic(const model::DeviceModel& model, Machine& machine)
      : InterruptController(model, machine, InterruptLines::kVectored), takenEdges_(sources(), kNever) {}

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override {
    return gather(offset, size, 1, [this](uint64_t byte) -> uint64_t {
      if (byte - kInfo < sizeof(uint32_t)) return bitField(info(), 8 * (byte - kInfo), 8);
      const std::optional<unsigned> source = sourceAt(byte);
      return source && byte % kStride == kPending ? isPending(*source) : held(byte, 1);
    });
  }

  bool write(uint64_t offset, uint8_t size, uint64_t value) override {
    Cells::write(offset, size, value);
    for (uint64_t byte = offset; byte < offset + size; ++byte) {
      const std::optional<unsigned> source = sourceAt(byte);
      if (!source) continue;
      sources_[*source].enabled = (field(*source, kEnable) & 1) != 0;
      sources_[*source].priority = field(*source, kControl);
      // Software cannot change whether a level-triggered input is pending.
      if (byte % kStride != kPending || !isEdgeTriggered(*source)) continue;
      take(*source);
      sources_[*source].latched = (field(*source, kPending) & 1) != 0;
    }
    update();
    return true;
  }

  bool dependsOnTime(uint64_t offset) const override { return sourceAt(offset) && offset % kStride == kPending; }

  bool extendsVector() const override { return true; }
  bool replacesLines(uint64_t mtvec) const override { return (mtvec & 3) == 3; }

  Entry entryOf(std::optional<unsigned> source, uint64_t mtvec) const override {
    if (!replacesLines(mtvec)) return {};
    const GuestAddress common{source && (commonEntry_ & 1) != 0 ? alignDown(commonEntry_, 4) : alignDown(mtvec, 64)};
    return {source && isVectored(*source) ? tableEntry(table_, *source) : common,
            uint64_t{level_} << kPreviousLevelBit};
  }

  void enterTrap(std::optional<unsigned> source) override {
    trapTypes_ = (trapTypes_ << 2 | (source ? kInInterrupt : kInException)) & 0xf;
    if (!source) return;
    level_ = levelOf(*source);
    // Hardware clears only a vectored edge. Any other stays pending until the handler or `mnxti` clears it.
    if (isVectored(*source)) take(*source);
    update();
  }

  void returnFromTrap(std::optional<unsigned> source) override {
    // A level-triggered source that an [[interrupt]] raised has no device to lower it, so the return does.
    if (source && !isEdgeTriggered(*source)) sources_[*source].latched = false;
    level_ = previousLevel();
    trapTypes_ = (trapTypes_ & 0xc) | trapTypes_ >> 2;
    update();
  }

  std::span<const CsrInfo> csrs() const override {
    return {kClicCsrs, layout_.isNuclei ? std::size(kClicCsrs) : kStandardClicCsrs};
  }

  uint64_t sampleCsr(uint16_t number, std::optional<CsrWrite> /*write*/) const override {
    if (number == kMtvt) return table_;
    if (number == kMintthresh) return threshold_;
    if (number == kMtvt2) return commonEntry_;
    if (number == kMsubm) return trapTypes_ << kTrapTypeBit;
    if (number == kMintstatus || number == kOldMintstatus) return uint64_t{level_} << 24;
    if (number != kMnxti && number != kJalmnxti) return 0;
    // The table lies elsewhere in another build, so this is the source's number plus 1.
    const auto next = firstOf([](unsigned /*source*/) { return true; });
    return next && !isVectored(*next) && levelOf(*next) > std::max(previousLevel(), threshold()) ? *next + 1 : 0;
  }

  uint64_t accessCsr(uint16_t number, uint64_t sample, std::optional<CsrWrite> write) override {
    if (number == kMnxti) return nextInterrupt(sample, write);
    if (number == kJalmnxti) return nextHandler(sample);
    if (number == kMscratchcsw || number == kMscratchcswl) return write ? swapScratch(number, write->operand) : 0;
    const uint64_t value = write ? applyBits(write->operation, sample, write->operand) : sample;
    if (number == kMtvt2) commonEntry_ = value;
    if (number == kMsubm) trapTypes_ = bitField(value, kTrapTypeBit, 4);
    if (number == kMtvt) table_ = alignDown(value, 64);
    if (number == kMintthresh) threshold_ = static_cast<uint8_t>(value);
    update();
    return sample;
  }

 private:
  /// Each source has four bytes.
  static constexpr uint64_t kSources = 0x1000, kStride = 4, kPending = 0, kEnable = 1, kAttributes = 2, kControl = 3;
  /// Early drafts, and the cores built to them, have the threshold in this byte.
  static constexpr uint64_t kOldThreshold = 0xb, kInfo = 4;
  static constexpr uint64_t kTrapTypeBit = 6, kInInterrupt = 1, kInException = 2;

  std::optional<unsigned> sourceAt(uint64_t offset) const {
    const uint64_t source = (offset - kSources) / kStride;
    return source < sources() ? std::optional<unsigned>(source) : std::nullopt;
  }

  /// `clicinfo`. Nuclei's software uses as many level bits as this offers, and counts on the ones below them to lift
  /// its level 0 above the threshold.
  uint64_t info() const { return (layout_.isNuclei ? 4U : 8U) << 21 | sources(); }
  uint8_t field(unsigned source, uint64_t which) const { return held(kSources + kStride * source + which, 1); }
  bool isVectored(unsigned source) const { return (field(source, kAttributes) & 1) != 0; }
  bool isEdgeTriggered(unsigned source) const { return (field(source, kAttributes) & 2) != 0; }
  uint8_t threshold() const { return std::max<uint8_t>(threshold_, held(kOldThreshold, 1)); }
  uint8_t previousLevel() const { return bitField(hartCsr(kMcause), kPreviousLevelBit, 8); }

  /// The upper bits of its control byte, filled up with ones.
  uint8_t levelOf(unsigned source) const {
    const uint64_t levelBits = std::min<uint64_t>(bitField(held(0), layout_.levelField, 4), 8);
    return field(source, kControl) | lowMask(8 - levelBits);
  }

  bool passes(unsigned source) const override { return levelOf(source) > std::max(level_, threshold()); }
  bool outranks(unsigned later, unsigned earlier) const override {
    return sources_[later].priority >= sources_[earlier].priority;
  }

  /// The hart's own lines, such as the timer's, come in under their numbers.
  Cycles rawInputFrom(unsigned source) const {
    const bool isLine =
        source < model::kFirstSource && source != InterruptLines::kVectored && source != InterruptLines::kPeriodic;
    return std::min(InterruptController::inputFrom(source), isLine ? machine_.interrupts.raisedFrom(source) : kNever);
  }

  Cycles inputFrom(unsigned source) const override {
    const Cycles time = rawInputFrom(source);
    return time == takenEdges_[source] ? kNever : time;
  }

  void take(unsigned source) {
    sources_[source].latched = false;
    if (isEdgeTriggered(source) && isPending(source)) takenEdges_[source] = rawInputFrom(source);
  }

  /// A write goes to `mstatus`, and commits the handler to the interrupt that it found.
  uint64_t nextInterrupt(uint64_t sample, std::optional<CsrWrite> write) {
    if (write) setHartCsr(kMstatus, applyBits(write->operation, hartCsr(kMstatus), bitField(write->operand, 0, 5)));
    if (sample == 0 || sample > sources() || !replacesLines(hartCsr(kMtvec))) return 0;
    const auto source = static_cast<unsigned>(sample - 1);
    if (write) {
      level_ = levelOf(source);
      setHartCsr(kMcause, (hartCsr(kMcause) & ~lowMask(kCodeBits)) | source | uint64_t{1} << (8 * pointerBytes() - 1));
      take(source);
      update();
    }
    return table_ + uint64_t{source} * pointerBytes();
  }

  /// A handler switches stacks with `csrrw sp, mscratchcswl, sp`. That swaps with `mscratch` only if the trap came from
  /// outside any handler, or for `mscratchcsw` from user mode.
  uint64_t swapScratch(uint16_t number, uint64_t value) {
    constexpr unsigned kPreviousModeBit = 11, kMachineMode = 3;
    const bool swaps = number == kMscratchcswl ? (previousLevel() == 0) != (level_ == 0)
                                               : bitField(hartCsr(kMstatus), kPreviousModeBit, 2) != kMachineMode;
    if (!swaps) return value;
    const uint64_t old = hartCsr(kMscratch);
    setHartCsr(kMscratch, value);
    return old;
  }

  /// The handler runs with interrupts on.
  uint64_t nextHandler(uint64_t sample) {
    constexpr CsrWrite kEnableInterrupts{model::BitOperation::Set, 1U << 3};
    const uint64_t entry = sample != 0 ? nextInterrupt(sample, kEnableInterrupts) : 0;
    return entry != 0 ? raw(tableEntry(entry, 0)) : 0;
  }

  uint64_t table_ = 0;
  /// `mtvt2`: with bit 0 set, the interrupts that are not vectored go here, and not to `mtvec`.
  uint64_t commonEntry_ = 0;
  /// `msubm`: the kind of trap that is being handled, in two bits, and above it the one before.
  uint64_t trapTypes_ = 0;
  uint8_t level_ = 0, threshold_ = 0;
  /// For each source, when its line rose for the edge that was last taken.
  std::vector<Cycles> takenEdges_;
};

}  // namespace

std::shared_ptr<InterruptController> makeClic(const model::DeviceModel& model, Machine& machine) {
  return std::make_shared<Clic>(model, machine);
}

}  // namespace stickler::machine
