#include "isa/hexagon/decoder.h"

#include <fmt/core.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCInstrItineraries.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>

#include <array>

#include "isa/hexagon/registers.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using Kind = Operand::Kind;
using Status = DecodedPacket::Status;
using Parts = llvm::SmallVector<const llvm::MCInst*, 8>;

constexpr std::string_view kNewestCpu = "hexagonv81";
constexpr std::string_view kModelledCpu = "hexagonv67";

/// Bits 15:14 of every word.
enum class Parse : uint8_t { Duplex, More, LoopEnd, Last };
constexpr unsigned kParseShift = 14;

Parse parseOf(uint32_t word) { return static_cast<Parse>(bitField(word, kParseShift, 2)); }
uint32_t withParse(uint32_t word, Parse parse) { return (word & ~(3U << kParseShift)) | raw(parse) << kParseShift; }
bool endsPacket(uint32_t word) { return parseOf(word) == Parse::Duplex || parseOf(word) == Parse::Last; }
bool isExtender(uint32_t word) { return word >> 28 == 0 && parseOf(word) != Parse::Duplex; }

/// The words up to the one that ends the packet, or as many as a packet can have.
std::span<const uint32_t> packetWords(std::span<const uint32_t> words) {
  words = words.first(std::min<size_t>(words.size(), kMaxPacketWords));
  const auto last = std::ranges::find_if(words, endsPacket);
  return last == words.end() ? words : words.first(last - words.begin() + 1);
}

/// The first instruction of these words with its extender, as a packet of its own.
std::vector<uint32_t> firstAlone(std::span<const uint32_t> words) {
  std::vector<uint32_t> alone;
  if (isExtender(words[0]) && words.size() > 1) alone.push_back(withParse(words[0], Parse::More));
  const uint32_t word = words[alone.size()];
  alone.push_back(parseOf(word) == Parse::Duplex ? word : withParse(word, Parse::Last));
  return alone;
}

/// Bit positions in MCInstrDesc::TSFlags. LLVM does not install the header that names them.
enum class Flag : uint8_t {
  Solo = 7,
  SoloWithInteger = 8,
  Predicated = 10,
  PredicatedFalse = 11,
  PredicatedNew = 12,
  PredicateLate = 13,
  NewValue = 14,
  NewValueOperand = 16,
  OneBranchAtMost = 36,
  MayBranchFirst = 37,
  MayBranchSecond = 38,
  Float = 48,
};

bool has(const llvm::MCInstrDesc& description, Flag flag) { return bitField(description.TSFlags, raw(flag), 1) != 0; }

constexpr std::pair<std::string_view, Kind> kRegisterClasses[] = {
    {"IntRegs", Kind::General},       {"DoubleRegs", Kind::Pair}, {"PredRegs", Kind::Predicate},
    {"CtrRegs", Kind::Control},       {"SysRegs", Kind::System},  {"CtrRegs64", Kind::ControlPair},
    {"SysRegs64", Kind::SystemPair},  {"HvxVR", Kind::Vector},    {"HvxWR", Kind::VectorPair},
    {"HvxQR", Kind::VectorPredicate},
};

constexpr Operand kSp{Kind::General, kStackPointer}, kFp{Kind::General, kFramePointer};
constexpr Operand kLr{Kind::General, kLinkRegister}, kLrAndFp{Kind::Pair, kFramePointer};
constexpr Operand number(uint32_t value) { return {Kind::Immediate, value}; }

/// The operands that a short form leaves out. `prefix` is how its opcodes' names begin.
struct ImpliedOperands {
  std::string_view prefix;
  std::optional<Operand> source;
  uint8_t position = 0;
  std::optional<Operand> result;
};

constexpr ImpliedOperands kImpliedOperands[] = {
    {"SA1_addsp", kSp},
    {"SA1_and1", number(1), 1},
    {"SA1_clr", number(0)},
    {"SA1_cmpeqi", std::nullopt, 0, Operand{Kind::Predicate, 0}},
    {"SA1_combine0i", number(0)},
    {"SA1_combine1i", number(1)},
    {"SA1_combine2i", number(2)},
    {"SA1_combine3i", number(3)},
    {"SA1_combinerz", number(0), 1},
    {"SA1_combinezr", number(0)},
    {"SA1_inc", number(1), 1},
    {"SL2_deallocframe", kFp, 0, kLrAndFp},
    {"SL2_jumpr31", kLr},
    {"SL2_loadrd_sp", kSp},
    {"SL2_loadri_sp", kSp},
    {"SL2_return", kFp, 0, kLrAndFp},
    {"SS2_allocframe", kSp, 0, kSp},
    {"SS2_storebi0", number(0), 2},
    {"SS2_storebi1", number(1), 2},
    {"SS2_stored_sp", kSp},
    {"SS2_storew_sp", kSp},
    {"SS2_storewi0", number(0), 2},
    {"SS2_storewi1", number(1), 2},
    {"L4_return_map_to_raw", kFp, 0, kLrAndFp},
    {"L6_deallocframe_map_to_raw", kFp, 0, kLrAndFp},
    {"L6_return_map_to_raw", kFp, 0, kLrAndFp},
    {"S6_allocframe_to_raw", kSp, 0, kSp},
};

void addImpliedOperands(Instruction& instruction) {
  for (const ImpliedOperands& implied : kImpliedOperands) {
    if (!instruction.name.starts_with(implied.prefix)) continue;
    if (implied.source) instruction.sources.insert(instruction.sources.begin() + implied.position, *implied.source);
    if (implied.result) instruction.results.push_back(*implied.result);
    return;
  }
}

/// Takes the guard out of the sources. Sub-instructions imply P0, and a compare-and-jump names the one that it sets.
void separateGuard(Instruction& instruction, bool sense, bool isNew) {
  const auto named = std::ranges::find(instruction.sources, Kind::Predicate, &Operand::kind);
  uint8_t predicate = 0;
  if (named != instruction.sources.end()) {
    predicate = static_cast<uint8_t>(named->value);
    instruction.sources.erase(named);
  } else if (instruction.nameHas("_jump_")) {
    predicate = instruction.nameHas("p1_") ? 1 : 0;
    instruction.results.push_back({Kind::Predicate, predicate});
  } else if (!instruction.name.starts_with('S')) {
    return;
  }
  instruction.guard = Guard{predicate, sense, isNew};
}

/// The disassembler turns frame instructions into assembler aliases, which have none of the real opcodes' flags.
void restoreFrameFlags(Instruction& instruction) {
  SlotConstraints& grouping = instruction.grouping;
  grouping.stores = instruction.name.starts_with("S6");
  grouping.loads = !grouping.stores;
  grouping.branches = instruction.nameHas("return");
  grouping.canBranchFirst = grouping.canBranchSecond = false;
  if (instruction.nameHas("raw_")) separateGuard(instruction, instruction.nameHas("raw_t"), instruction.nameHas("new"));
}

SlotConstraints groupingOf(const llvm::MCInstrDesc& description) {
  const bool unrestricted = !has(description, Flag::OneBranchAtMost);
  return {.solo = has(description, Flag::Solo),
          .onlyWithInteger = has(description, Flag::SoloWithInteger),
          .isFloat = has(description, Flag::Float),
          .loads = description.mayLoad(),
          .stores = description.mayStore(),
          .branches = description.isBranch() || description.isCall() || description.isReturn(),
          .canBranchFirst = unrestricted || has(description, Flag::MayBranchFirst),
          .canBranchSecond = unrestricted || has(description, Flag::MayBranchSecond),
          .latePredicate = has(description, Flag::PredicateLate)};
}

/// The instructions of a bundle after the first `skipped` words, highest slot first and without extenders.
Parts partsOf(const LlvmTarget& target, const llvm::MCInst& bundle, size_t skipped = 0) {
  Parts parts;
  for (const llvm::MCOperand& operand : llvm::drop_begin(bundle, 1 + skipped)) {
    const llvm::MCInst& word = *operand.getInst();
    const std::string_view name = target.opcodeName(word.getOpcode());
    if (name.starts_with("Duplex")) {
      parts.append({word.getOperand(1).getInst(), word.getOperand(0).getInst()});
    } else if (name != "A4_ext") {
      parts.push_back(&word);
    }
  }
  return parts;
}

void noteLoopEnds(DecodedPacket& packet, std::span<const uint32_t> words) {
  packet.endsInnerLoop = parseOf(words[0]) == Parse::LoopEnd;
  packet.endsOuterLoop = words.size() > 1 && parseOf(words[1]) == Parse::LoopEnd;
}

/// Words that give an instruction what it needs from its packet: each predicate, a new value, and a new vector.
constexpr std::array<uint32_t, 6> kCompanions = {0x75004000, 0x75004001, 0x75004002,
                                                 0x75004003, 0x78004000, 0x1e0360e0};
constexpr size_t kFirstProducer = 4;
/// A producer writes this register less its distance from the instruction.
constexpr uint32_t kProducerRegister = 28;

/// Points a new-value operand that was decoded among companions at its real producer.
bool findProducer(Instruction& consumer, std::span<const Instruction> earlier) {
  const auto operand = std::ranges::find_if(consumer.sources, &Operand::isNew);
  if (operand == consumer.sources.end()) return true;
  uint32_t distance = kProducerRegister - operand->value;
  for (const Instruction& producer : llvm::reverse(earlier)) {
    if ((consumer.isVector() && !producer.isVector()) || --distance != 0) continue;
    if (producer.results.empty() || producer.results[0].kind != operand->kind) return false;
    operand->value = producer.results[0].value;
    return true;
  }
  return false;
}

}  // namespace

Decoder::Decoder()
    : llvm_(image::Architecture::Hexagon, kNewestCpu,
            std::array<std::string, 6>{"+hvxv81", "+hvx-qfloat", "+hvx-ieee-fp", "+audio", "+cabac", "+zreg"}),
      registers_(llvm_.registers().getNumRegs(), {Kind::Other}) {
  const llvm::MCRegisterInfo& info = llvm_.registers();
  for (const llvm::MCRegisterClass& registerClass : info.regclasses()) {
    for (const auto& [name, kind] : kRegisterClasses) {
      if (name != info.getRegClassName(&registerClass)) continue;
      for (const llvm::MCPhysReg reg : registerClass) registers_[reg] = {kind, info.getEncodingValue(reg)};
    }
  }
}

std::vector<std::string_view> Decoder::opcodeNames() const {
  std::vector<std::string_view> names;
  names.reserve(llvm_.instructions().getNumOpcodes());
  for (unsigned opcode = 0; opcode < llvm_.instructions().getNumOpcodes(); ++opcode) {
    names.push_back(llvm_.opcodeName(opcode));
  }
  return names;
}

Instruction Decoder::convert(const llvm::MCInst& decoded) const {
  const llvm::MCInstrDesc& description = llvm_.instructions().get(decoded.getOpcode());
  Instruction instruction{.name = llvm_.opcodeName(decoded.getOpcode()), .grouping = groupingOf(description)};
  for (unsigned index = 0; index < decoded.getNumOperands(); ++index) {
    const llvm::MCOperand& given = decoded.getOperand(index);
    int64_t immediate = given.isImm() ? given.getImm() : 0;
    if (given.isExpr()) given.getExpr()->evaluateAsAbsolute(immediate);
    Operand operand = given.isReg() ? registers_[given.getReg().id()] : number(static_cast<uint32_t>(immediate));
    operand.isNew =
        has(description, Flag::NewValue) && index == bitField(description.TSFlags, raw(Flag::NewValueOperand), 3);
    (index < description.getNumDefs() ? instruction.results : instruction.sources).push_back(operand);
  }
  if (has(description, Flag::Predicated)) {
    separateGuard(instruction, !has(description, Flag::PredicatedFalse), has(description, Flag::PredicatedNew));
  }
  if (instruction.nameHas("_to_raw")) restoreFrameFlags(instruction);
  addImpliedOperands(instruction);
  return instruction;
}

bool Decoder::decodeBundle(std::span<const uint32_t> words, GuestAddress pc, llvm::MCInst& bundle) {
  return llvm_.decode({reinterpret_cast<const uint8_t*>(words.data()), words.size_bytes()}, pc, bundle) != 0;
}

std::optional<DecodedPacket> Decoder::decodeLegal(std::span<const uint32_t> words, GuestAddress pc) {
  words = packetWords(words);
  llvm::MCInst bundle;
  if (words.empty() || isExtender(words.back()) || !decodeBundle(words, pc, bundle)) return std::nullopt;
  DecodedPacket packet{.status = Status::Legal, .size = static_cast<uint32_t>(words.size_bytes())};
  noteLoopEnds(packet, words);
  for (const llvm::MCInst* part : partsOf(llvm_, bundle)) packet.instructions.push_back(convert(*part));
  return packet;
}

// LLVM decodes only whole legal packets, so a `.new` instruction needs a producer beside it. This puts as few of
// kCompanions in front as will do, and returns how many.
std::optional<size_t> Decoder::decodeInCompany(std::span<const uint32_t> words, GuestAddress pc, llvm::MCInst& bundle) {
  for (size_t count = 0, choices = 1; count + words.size() <= kMaxPacketWords; ++count, choices *= kCompanions.size()) {
    for (size_t choice = 0; choice < choices; ++choice) {
      std::vector<uint32_t> packet;
      for (size_t distance = count, digits = choice; distance > 0; --distance, digits /= kCompanions.size()) {
        const size_t companion = digits % kCompanions.size();
        packet.push_back(kCompanions[companion] | (companion >= kFirstProducer ? kProducerRegister - distance : 0));
      }
      packet.insert(packet.end(), words.begin(), words.end());
      if (decodeBundle(packet, pc, bundle)) return count;
    }
  }
  return std::nullopt;
}

DecodedPacket Decoder::decodeWordByWord(std::span<const uint32_t> words, GuestAddress pc) {
  DecodedPacket packet{.status = Status::Rejected, .size = static_cast<uint32_t>(words.size_bytes())};
  noteLoopEnds(packet, words);
  if (!endsPacket(words.back())) packet.status = Status::TooLong;
  const llvm::InstrItineraryData itineraries = llvm_.subtarget().getInstrItineraryForCPU(kModelledCpu);
  while (!words.empty()) {
    const std::vector<uint32_t> alone = firstAlone(words);
    const uint32_t word = words[alone.size() - 1];
    words = words.subspan(alone.size());
    llvm::MCInst bundle;
    if (isExtender(alone.back())) {
      if (packet.status == Status::Rejected) packet.status = Status::StrayExtender;
      continue;
    }
    const std::optional<size_t> companions = decodeInCompany(alone, pc, bundle);
    if (!companions) {
      const bool decodesBare = alone.size() > 1 && decodeInCompany(std::span(alone).last(1), pc, bundle);
      return {.status = decodesBare ? Status::StrayExtender : Status::Undefined, .size = packet.size, .badWord = word};
    }
    const Parts parts = partsOf(llvm_, bundle, *companions);
    for (const llvm::MCInst* part : parts) {
      Instruction instruction = convert(*part);
      if (!findProducer(instruction, packet.instructions)) return {Status::NoProducer, packet.size};
      const unsigned schedule = llvm_.instructions().get(part->getOpcode()).getSchedClass();
      instruction.grouping.slots = parts.size() > 1 ? 0b11 : itineraries.beginStage(schedule)->getUnits() & 0b1111;
      packet.instructions.push_back(std::move(instruction));
    }
  }
  return packet;
}

DecodedPacket Decoder::decode(std::span<const uint32_t> words, GuestAddress pc) {
  if (std::optional<DecodedPacket> legal = decodeLegal(words, pc)) return std::move(*legal);
  words = packetWords(words);
  if (words.size() < kMaxPacketWords && (words.empty() || !endsPacket(words.back()))) {
    return {Status::Truncated, static_cast<uint32_t>(words.size_bytes())};
  }
  return decodeWordByWord(words, pc);
}

std::string Decoder::disassemble(std::span<const uint32_t> words, GuestAddress pc) {
  words = packetWords(words);
  if (words.empty()) return {};
  DecodedPacket packet;
  noteLoopEnds(packet, words);
  std::string text;
  const auto append = [&](const std::string& instruction) { text += (text.empty() ? "" : "; ") + instruction; };
  llvm::MCInst bundle;
  const auto appendBundle = [&](size_t skipped) {
    for (const llvm::MCInst* part : partsOf(llvm_, bundle, skipped)) append(llvm_.print(*part, pc));
  };
  if (!isExtender(words.back()) && decodeBundle(words, pc, bundle)) {
    appendBundle(0);
    words = {};
  }
  while (!words.empty()) {
    const std::vector<uint32_t> alone = firstAlone(words);
    const std::optional<size_t> companions =
        isExtender(alone.back()) ? std::nullopt : decodeInCompany(alone, pc, bundle);
    // Among companions, a new-value operand would show the wrong register.
    if (companions && !convert(*partsOf(llvm_, bundle, *companions).front()).usesNewValue()) {
      appendBundle(*companions);
    } else {
      for (const uint32_t word : words.first(alone.size())) append(fmt::format(".word {:#010x}", word));
    }
    words = words.subspan(alone.size());
  }
  return fmt::format("{{ {} }}{}{}", text, packet.endsInnerLoop ? ":endloop0" : "",
                     packet.endsOuterLoop ? ":endloop1" : "");
}

}  // namespace stickler::isa::hexagon
