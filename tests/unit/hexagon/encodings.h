#pragma once

#include <map>
#include <random>
#include <string_view>

#include "isa/hexagon/decoder.h"

namespace stickler::test {

using Random = std::mt19937_64;

/// One instruction word in the smallest packet that it can run in.
struct Sample {
  uint32_t word = 0;
  /// The upper 26 bits of an extended immediate.
  std::optional<uint32_t> extension;
  std::vector<uint32_t> words;
  /// The word's own instructions: two for a duplex.
  std::vector<isa::hexagon::Instruction> instructions;
};

/// Finds an encoding of every opcode by asking the decoder, so that no list of them has to be kept up.
class Encodings {
 public:
  explicit Encodings(isa::hexagon::Decoder& decoder);

  struct Opcode {
    Sample first;
    /// The bits that can change without making it another opcode.
    uint32_t operandBits = 0;
    bool mayBeExtended = false;
  };
  const std::map<std::string_view, Opcode>& opcodes() const { return opcodes_; }

  std::optional<Sample> decode(uint32_t word, std::optional<uint32_t> extension, GuestAddress pc) const;
  /// The opcode with random operands, if they happen to be legal.
  std::optional<Sample> vary(const Opcode& opcode, Random& random, GuestAddress pc) const;

 private:
  void note(const std::optional<Sample>& sample);
  void explore(Opcode& opcode);

  isa::hexagon::Decoder& decoder_;
  std::map<std::string_view, Opcode> opcodes_;
  std::vector<Opcode*> unexplored_;
};

}  // namespace stickler::test
