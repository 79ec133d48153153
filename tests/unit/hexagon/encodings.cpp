#include "encodings.h"

namespace stickler::test {
namespace {

using isa::hexagon::Instruction;

constexpr uint32_t kParseBits = 0xc000, kNotLast = 0x4000;

/// p0 = cmp.gt(r26, r27), and then r28 = r24 or v7 = v6.
constexpr uint32_t kSetsPredicate = 0xf25a5b00, kSetsRegister = 0x7078401c, kSetsVector = 0x1e0366e7;

/// Opcodes that no change of a single bit leads to: returns, absolute accesses, new-value vector stores and a few more.
constexpr uint32_t kIslands[] = {0xa09dc000, 0x901ec01e, 0x961ec01e, 0x961ee01e, 0x6a49c000, 0x6b00e090,
                                 0x9b84d000, 0x9d84d000, 0x9f80e080, 0xaf80c080, 0xafa0c280, 0x58103f40,
                                 0x58103fc0, 0x1e03c008, 0x19a0c044, 0x19a0c048, 0x1a80e0e0, 0x2820c022,
                                 0x28a0c042, 0x28a0c06a, 0x28e0c052, 0x28e0c07a, 0xe760c0a0, 0x19e0e140};

bool isVectorWord(uint32_t word) { return word >> 27 == 0b00101 && (word & kParseBits) != 0; }

bool sameOpcodes(const std::optional<Sample>& a, const Sample& b) {
  return a && std::ranges::equal(a->instructions, b.instructions, {}, &Instruction::name, &Instruction::name);
}

std::vector<uint32_t> operandsOf(const Sample& sample) {
  std::vector<uint32_t> values;
  for (const Instruction& instruction : sample.instructions) {
    for (const auto& operand : instruction.results) values.push_back(operand.value);
    for (const auto& operand : instruction.sources) values.push_back(operand.value);
    if (instruction.guard) values.push_back(instruction.guard->predicate);
  }
  return values;
}

}  // namespace

Encodings::Encodings(isa::hexagon::Decoder& decoder) : decoder_(decoder) {
  // The three places where a new-value operand can stand must not be zero.
  for (uint32_t top = 0x80; top < 0x800; ++top) {
    for (const uint32_t fill : {0x0U, 0x2U, 0x200U, 0x20060U, 0x22000U}) {
      note(decode(top << 21 | kParseBits | fill, {}, {}));
    }
  }
  for (const uint32_t word : kIslands) {
    note(decode(word, {}, {}));
    note(decode(word, 0, {}));
  }
  Random random(1);
  for (int count = 0; count < 1000; ++count) note(decode(random() & ~kParseBits, {}, {}));
  while (!unexplored_.empty()) {
    Opcode* opcode = unexplored_.back();
    unexplored_.pop_back();
    explore(*opcode);
  }
}

void Encodings::note(const std::optional<Sample>& sample) {
  if (!sample) return;
  for (const Instruction& instruction : sample->instructions) {
    const auto [entry, isNew] = opcodes_.try_emplace(instruction.name, Opcode{*sample});
    if (isNew) unexplored_.push_back(&entry->second);
  }
}

void Encodings::explore(Opcode& opcode) {
  Sample& first = opcode.first;
  // With p0 as its predicate, a `.new` form is a neighbour.
  for (const uint32_t field : {0x3U, 0x60U, 0x300U, 0x600U, 0x1800U, 0x600000U}) {
    if (!first.instructions[0].guard || first.instructions[0].guard->predicate == 0) break;
    const std::optional<Sample> simpler = decode(first.word & ~field, first.extension, {});
    if (sameOpcodes(simpler, first)) first = *simpler;
  }
  for (uint32_t bit = 1; bit != 0; bit <<= 1) {
    if ((bit & kParseBits) != 0) continue;
    const std::optional<Sample> neighbour = decode(first.word ^ bit, first.extension, {});
    if (sameOpcodes(neighbour, first) && operandsOf(*neighbour) != operandsOf(first)) {
      opcode.operandBits |= bit;
    } else if (sameOpcodes(neighbour, first) && neighbour->word < first.word) {
      // LLVM ignores it, but it is reserved: the lowest bit of a pair's number, say.
      first = *neighbour;
    }
    note(neighbour);
  }
  const std::optional<Sample> extended = decode(first.word, 0, {});
  opcode.mayBeExtended = sameOpcodes(extended, first);
  note(extended);
}

std::optional<Sample> Encodings::decode(uint32_t word, std::optional<uint32_t> extension, GuestAddress pc) const {
  for (const size_t companions : {0, 2}) {
    std::vector<uint32_t> words;
    if (companions != 0) words = {kSetsPredicate, isVectorWord(word) ? kSetsVector : kSetsRegister};
    if (extension) words.push_back(kNotLast | (*extension >> 20 << 16) | (*extension >> 6 & 0x3fff));
    words.push_back(word);
    if (auto packet = decoder_.decodeLegal(words, pc)) {
      packet->instructions.erase(packet->instructions.begin(),
                                 packet->instructions.begin() + static_cast<int>(companions));
      return Sample{word, extension, std::move(words), std::move(packet->instructions)};
    }
  }
  return std::nullopt;
}

std::optional<Sample> Encodings::vary(const Opcode& opcode, Random& random, GuestAddress pc) const {
  const Sample& first = opcode.first;
  uint32_t word = first.word ^ (random() & opcode.operandBits);
  // The top bits of the register fields, since only v0 to v7 are given values.
  if (first.instructions[0].isVector()) word &= ~(opcode.operandBits & 0x00181818);
  const bool extends = first.extension || (opcode.mayBeExtended && random() % 3 == 0);
  const std::optional<Sample> sample = decode(word, extends ? std::optional<uint32_t>(random()) : std::nullopt, pc);
  return sameOpcodes(sample, first) ? sample : std::nullopt;
}

}  // namespace stickler::test
