#include "trials.h"

#include <bit>
#include <cstddef>

#include "isa/hexagon/registers.h"
#include "support/bits.h"

namespace stickler::test {
namespace {

using isa::hexagon::Control;
using isa::hexagon::Instruction;
using isa::hexagon::Operand;
using Kind = Operand::Kind;

/// All of USR but the trap enables and reserved bits.
constexpr uint32_t kUsrBits = 0x00c0033f;

uint64_t oneOf(Random& random, std::initializer_list<uint64_t> choices) {
  return choices.begin()[random() % choices.size()];
}

uint32_t edgeLanes(Random& random, unsigned bits) {
  const uint64_t sign = uint64_t{1} << (bits - 1);
  uint64_t word = 0;
  for (unsigned done = 0; done < 32; done += bits) {
    word = word << bits | zeroExtend(oneOf(random, {0, 1, sign, sign, sign - 1, sign + 1, UINT64_MAX, random()}), bits);
  }
  return word;
}

uint32_t edgeInteger(Random& random) {
  switch (random() % 8) {
    case 0: return edgeLanes(random, 8);
    case 1: return edgeLanes(random, 16);
    case 2:
    case 3: return edgeLanes(random, 32);
    case 4: return random() % 140 - 70;
    case 5: return (1U << random() % 32) - random() % 2;
    default: return random();
  }
}

uint64_t edgeFloat(Random& random, unsigned exponentBits, unsigned fractionBits) {
  const uint64_t top = lowMask(exponentBits), bias = top / 2, near = random() % 3;
  const uint64_t exponent =
      oneOf(random, {0, 0, top, 1 + near, top - 1 - near, bias - near, bias + near, bias + 30 + near, bias + 62 + near,
                     bias / 2 + near, 23 + near, bias + random() % 60, random(), random()});
  const uint64_t fraction =
      oneOf(random, {0, 0, 1, UINT64_MAX, uint64_t{1} << random() % fractionBits, random(), random()});
  return ((random() % 2 << exponentBits | (exponent & top)) << fractionBits) | zeroExtend(fraction, fractionBits);
}

ScalarState randomState(Random& random, const Instruction& instruction) {
  ScalarState state;
  // Values repeat, so that comparisons come out equal too.
  const std::array common = {edgeInteger(random), edgeInteger(random)};
  const bool repeats = random() % 4 == 0;
  for (size_t number = 0; number < state.r.size(); ++number)
    state.r[number] = repeats ? common[number % 2] : edgeInteger(random);
  for (const Operand& source : instruction.sources) {
    const bool convertsInteger = instruction.nameHas("w2") || instruction.nameHas("d2");
    if (!instruction.name.starts_with("F2") || convertsInteger) break;
    const uint64_t value = source.isPair() ? edgeFloat(random, 11, 52) : edgeFloat(random, 8, 23);
    if (source.kind == Kind::General || source.isPair()) state.r[source.value] = value;
    if (source.isPair()) state.r[source.value + 1] = value >> 32;
  }
  for (uint32_t* control :
       {&state.sa0, &state.lc0, &state.m0, &state.m1, &state.cs0, &state.cs1, &state.frameKey, &state.ugp}) {
    *control = edgeInteger(random);
  }
  state.usr = random() & (random() % 4 == 0 ? kUsrBits : 3U << 22);
  state.predicates = random() % 2 == 0 ? random() : edgeLanes(random, 8);
  for (uint32_t& word : state.memory) word = edgeInteger(random);
  return state;
}

VectorState randomVectors(Random& random) {
  std::array<uint32_t, 64> pool{};
  for (uint32_t& word : pool) word = edgeInteger(random);
  VectorState state;
  for (uint32_t& word : std::span(reinterpret_cast<uint32_t*>(&state), sizeof state / 4))
    word = pool[random() % pool.size()];
  return state;
}

bool branchesDirectly(const Instruction& instruction) {
  return instruction.grouping.branches && instruction.sources.back().kind == Kind::Immediate;
}

bool hasAbsoluteAddress(const Instruction& instruction) {
  return instruction.name.ends_with("_ap") || (instruction.name.ends_with("abs") && instruction.name[0] != 'A');
}

/// The packet is followed by a jump to the driver, and then by one to its mark.
uint32_t branchTarget(const Sample& sample, GuestAddress pc) { return raw(pc) + 4 * (sample.words.size() + 1); }

uint32_t jump(uint32_t from, uint32_t to) {
  const uint32_t words = (to - from) >> 2;
  return 0x5800c000 | bitField(words, 13, 9) << 16 | bitField(words, 0, 13) << 1;
}

/// The operands on which QEMU 7.2 is wrong; docs/hexagon.md cites its later fixes, and packets.cpp has our results.
bool misleadsQemu(const Instruction& instruction, const ScalarState& state) {
  constexpr uint32_t kSign = 0x80000000, kInfinity = 0x7f800000, kSmallestNormal = 0x00800000;
  if (instruction.nameHas("f2u")) {
    const Operand& source = instruction.sources[0];
    return source.isPair() ? state.r[source.value + 1] == kSign && state.r[source.value] == 0
                           : state.r[source.value] == kSign;
  }
  const bool scales = instruction.name == "F2_sffma_sc";
  if (!scales && !instruction.name.ends_with("_lib")) return false;
  const auto magnitude = [&](size_t source) { return state.r[instruction.sources[source].value] & ~kSign; };
  if (scales && magnitude(0) != 0 && magnitude(0) < kSmallestNormal) return true;
  return (magnitude(1) == kInfinity || magnitude(2) == kInfinity) && (magnitude(0) == 0 || magnitude(0) == kInfinity);
}

/// Gives registers the values that make instructions runnable. Each function fails if two of those values clash.
struct Preparation {
  ScalarState& state;
  Random& random;
  uint32_t memory;
  uint32_t target;
  uint32_t fixed = 0;

  bool fix(const Operand& operand, uint32_t value) {
    const uint32_t bit = 1U << operand.value;
    const bool clashes = (fixed & bit) != 0 && state.r[operand.value] != value;
    fixed |= bit;
    state.r[operand.value] = value;
    return !clashes;
  }

  bool prepareCircle(const Operand& modifier, uint32_t address) {
    const uint32_t start = address - random() % 200, length = address - start + 4 + random() % 200;
    const bool isFirst = modifier.value == raw(Control::M0);
    (isFirst ? state.cs0 : state.cs1) = start;
    (isFirst ? state.m0 : state.m1) = (random() & oneOf(random, {0x001e0000, 0xf0fe0000, 0xfffe0000})) | length;
    return true;
  }

  bool prepareAccess(const Instruction& instruction) {
    const auto is = [&](std::string_view mode) { return instruction.name.ends_with(mode); };
    const bool skipsFirst = instruction.nameHas("loadalign") || instruction.nameHas("qpred");
    const std::span<const Operand> in = std::span(instruction.sources).subspan(skipsFirst ? 1 : 0);
    if (instruction.isVector()) return fix(in[0], memory + random() % 128 - (is("_ai") ? 128 * in[1].value : 0));
    const uint32_t index = random() % 8, address = memory + 8 * index;
    if (instruction.nameHas("return")) state.memory[2 * index + 1] = target ^ state.frameKey;
    if (instruction.nameHas("_allocframe")) return fix(in[0], address + 8);
    if (hasAbsoluteAddress(instruction)) return in[0].value - memory < 64 && in[0].value % 8 == 0;
    if (is("gp")) state.gp = memory - alignDown(in[0].value, 64);
    if (is("gp")) return in[0].value % 8 == 0;
    if (is("_ur")) return in[2].value % 8 == 0 && fix(in[0], (address - in[2].value) >> in[1].value);
    if (is("_rr"))
      return fix(in[1], state.r[in[1].value]) && fix(in[0], address - (state.r[in[1].value] << in[2].value));
    if (is("_pci") || is("_pcr")) return fix(in[0], address) && prepareCircle(in[is("_pci") ? 2 : 1], address);
    if (is("_pbr")) {
      uint32_t reversed = 0;
      for (unsigned bit = 0; bit < 16; ++bit) reversed |= bitField(address, bit, 1) << (15 - bit);
      return fix(in[0], (address & 0xffff0000) | reversed);
    }
    const bool hasOffset = !is("_pi") && in.size() > 1 && in[1].kind == Kind::Immediate;
    return fix(in[0], address - (hasOffset ? in[1].value : 0));
  }

  /// QEMU counts nothing, and lets reserved bits be written.
  bool prepareTransfer(const Instruction& instruction, const Operand& control, bool writes) {
    for (uint32_t half = 0; half < (control.isPair() ? 2 : 1); ++half) {
      const auto number = static_cast<Control>(control.value + half);
      if (number == Control::Reserved5 || number == Control::UpcycleLow || number == Control::UpcycleHigh ||
          number > Control::FrameKey)
        return false;
      if (!writes) continue;
      uint32_t& value = state.r[instruction.sources[0].value + half];
      value &= number == Control::Usr ? kUsrBits : number == Control::Gp ? ~63U : ~0U;
    }
    return true;
  }

  bool prepare(const Instruction& instruction) {
    const auto isUnset = [](const Operand& operand) {
      return (operand.kind == Kind::Vector || operand.kind == Kind::VectorPair) && operand.value >= 8;
    };
    if (std::ranges::any_of(instruction.sources, isUnset) || std::ranges::any_of(instruction.results, isUnset))
      return false;
    if (instruction.name == "A2_tfrcrr" || instruction.name == "A4_tfrcpp")
      return prepareTransfer(instruction, instruction.sources[0], false);
    if (instruction.name == "A2_tfrrcr" || instruction.name == "A4_tfrpcp")
      return prepareTransfer(instruction, instruction.results[0], true);
    if (instruction.sources.empty()) return true;
    if (misleadsQemu(instruction, state)) return false;
    if (instruction.grouping.loads || instruction.grouping.stores) return prepareAccess(instruction);
    if (branchesDirectly(instruction)) return instruction.sources.back().value == target;
    return !instruction.grouping.branches || fix(instruction.sources[0], target);
  }
};

template <typename Plain>
void appendBytes(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

uint32_t Trials::memoryAddress() const {
  return kStateAddress + states_.size() + (vectors_ ? sizeof(ScalarState) : offsetof(ScalarState, memory));
}

/// Points an immediate address at the trial's memory, or at its branch target.
std::optional<Sample> Trials::aimed(Sample sample, const Encodings::Opcode& opcode) const {
  if (hasAbsoluteAddress(sample.instructions[0])) return encodings_.decode(sample.word, memoryAddress(), pc());
  if (!branchesDirectly(sample.instructions[0])) return sample;
  const auto wrongBits = [&](const Sample& tried) {
    return std::popcount<uint32_t>((tried.instructions[0].sources.back().value - raw(pc())) ^
                                   (branchTarget(tried, pc()) - raw(pc())));
  };
  const std::optional<uint32_t> extension = sample.extension ? std::optional(0U) : std::nullopt;
  for (uint32_t bit = 1; bit != 0; bit <<= 1) {
    if ((bit & opcode.operandBits) == 0) continue;
    const std::optional<Sample> other = encodings_.decode(sample.word ^ bit, extension, pc());
    if (other && other->instructions[0].name == sample.instructions[0].name && wrongBits(*other) < wrongBits(sample))
      sample = *other;
  }
  return sample;
}

bool Trials::add(const Encodings::Opcode& opcode) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    std::optional<Sample> sample = encodings_.vary(opcode, random_, pc());
    if (sample) sample = aimed(*sample, opcode);
    if (!sample) continue;
    ScalarState state = randomState(random_, sample->instructions[0]);
    state.code = raw(pc());
    Preparation preparation{state, random_, memoryAddress(), branchTarget(*sample, pc())};
    if (!std::ranges::all_of(sample->instructions, [&](const Instruction& one) { return preparation.prepare(one); }))
      continue;
    append(*sample, state);
    return true;
  }
  return false;
}

void Trials::append(const Sample& sample, const ScalarState& state) {
  samples_.push_back(sample);
  for (const uint32_t word : sample.words) appendBytes(code_, word);
  for (const uint32_t entry : {kDriverAddress + 4, kDriverAddress + 8}) appendBytes(code_, jump(raw(pc()), entry));
  appendBytes(states_, state);
  if (vectors_) appendBytes(states_, randomVectors(random_));
}

}  // namespace stickler::test
