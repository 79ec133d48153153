#pragma once

#include <span>
#include <string>

#include "isa/hexagon/instruction.h"
#include "isa/llvm_target.h"

namespace stickler::isa::hexagon {

/// Turns words into packets. It knows later architecture versions too, so that their instructions can be named.
class Decoder {
 public:
  Decoder();

  /// `words` starts at the packet, and may go on past its end.
  DecodedPacket decode(std::span<const uint32_t> words, GuestAddress pc);
  /// Much quicker than `decode` on what is not a legal packet.
  std::optional<DecodedPacket> decodeLegal(std::span<const uint32_t> words, GuestAddress pc);
  std::string disassemble(std::span<const uint32_t> words, GuestAddress pc);

  /// Every opcode that `decode` might give, and some that only compilers use. Tests hold their coverage to it.
  std::vector<std::string_view> opcodeNames() const;

 private:
  bool decodeBundle(std::span<const uint32_t> words, GuestAddress pc, llvm::MCInst& bundle);
  std::optional<size_t> decodeInCompany(std::span<const uint32_t> words, GuestAddress pc, llvm::MCInst& bundle);
  DecodedPacket decodeWordByWord(std::span<const uint32_t> words, GuestAddress pc);
  Instruction convert(const llvm::MCInst& decoded) const;

  LlvmTarget llvm_;
  /// By LLVM's register numbers.
  std::vector<Operand> registers_;
};

}  // namespace stickler::isa::hexagon
