#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "image/program.h"

namespace llvm {
class MCInst;
class MCInstrInfo;
class MCRegisterInfo;
class MCSubtargetInfo;
}  // namespace llvm

namespace stickler::isa {

/// LLVM's decoder and printer for one architecture and one set of features.
class LlvmTarget {
 public:
  /// Features are named as in image::Program; those that LLVM does not know are ignored. `cpu` may be empty.
  LlvmTarget(image::Architecture architecture, std::string_view cpu, std::span<const std::string> features);
  ~LlvmTarget();

  /// Returns the length, or 0 if the bytes are no instruction. What `instruction` points at lasts until the next call.
  uint32_t decode(std::span<const uint8_t> bytes, GuestAddress pc, llvm::MCInst& instruction);
  /// As an assembler would take it, with spaces for tabs and with branch targets as addresses.
  std::string print(const llvm::MCInst& instruction, GuestAddress pc);

  /// The name in LLVM's tables, such as "ADDIW" or "A2_add". It lives as long as the program.
  std::string_view opcodeName(unsigned opcode) const;
  /// Whether the feature, such as "zca", was named or is implied by one that was.
  bool hasFeature(std::string_view name) const;
  /// Every feature that was named or is implied.
  std::vector<std::string> features() const;

  const llvm::MCInstrInfo& instructions() const;
  const llvm::MCRegisterInfo& registers() const;
  const llvm::MCSubtargetInfo& subtarget() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Ties LLVM's opcode numbers, which it does not install, to our lifters. Each is looked up by name when first met, so
/// that starting costs nothing.
template <typename Binding>
class OpcodeBindings {
 public:
  using Lookup = Binding (*)(std::string_view opcodeName);

  OpcodeBindings(const LlvmTarget& target, Lookup lookup) : target_(target), lookup_(lookup) {}

  const Binding& operator[](unsigned opcode) {
    auto found = bound_.find(opcode);
    if (found == bound_.end()) found = bound_.emplace(opcode, lookup_(target_.opcodeName(opcode))).first;
    return found->second;
  }

 private:
  const LlvmTarget& target_;
  Lookup lookup_;
  std::unordered_map<unsigned, Binding> bound_;
};

}  // namespace stickler::isa
