#pragma once

#include <unordered_map>

#include "isa/riscv/lifter.h"

namespace stickler::isa::riscv {

/// The instructions that a model declares, and the markers that custom-0 to custom-3 are by default.
class Markers {
 public:
  Markers(const Profile& profile, machine::Machine& machine);

  /// The model's instruction with this encoding, and the default marker. Each is null if there is none.
  const model::CustomInstruction* declared(Encoding encoding) const;
  const model::CustomInstruction* byDefault(Encoding encoding) const;

  /// If the model marks a standard instruction, the caller must lift that too.
  static void lift(Lifter& lift, const model::CustomInstruction& instruction);
  static std::string disassemble(const model::CustomInstruction& instruction, Encoding encoding);
  /// Tells the observer, and gives the result.
  uint64_t run(Encoding encoding, uint64_t a, uint64_t b);

 private:
  uint64_t resultOf(const model::CustomResult& result, uint64_t a, uint64_t b);

  const Profile& profile_;
  machine::Machine& machine_;
  const std::vector<model::CustomInstruction> defaults_;
  std::unordered_map<const model::CustomResult*, uint64_t> uses_;
};

}  // namespace stickler::isa::riscv
