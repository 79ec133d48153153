#pragma once

#include <functional>
#include <optional>

#include "engine/x64/assembly.h"
#include "engine/x64/vector_forwarding.h"
#include "ir/vector.h"

namespace stickler::engine::x64 {

/// An instruction's forms for lanes of 8, 16, 32 and 64 bits.
using LaneForms = std::array<asmjit::InstId, 4>;

constexpr asmjit::InstId formFor(const LaneForms& forms, unsigned bits) { return forms[std::countr_zero(bits) - 3]; }

constexpr LaneForms kMoveLanes = {x86::Inst::kIdVmovdqu8, x86::Inst::kIdVmovdqu16, x86::Inst::kIdVmovdqu32,
                                  x86::Inst::kIdVmovdqu64};
constexpr LaneForms kBroadcastLane = {x86::Inst::kIdVpbroadcastb, x86::Inst::kIdVpbroadcastw,
                                      x86::Inst::kIdVpbroadcastd, x86::Inst::kIdVpbroadcastq};
constexpr LaneForms kCompareUnsigned = {x86::Inst::kIdVpcmpub, x86::Inst::kIdVpcmpuw, x86::Inst::kIdVpcmpud,
                                        x86::Inst::kIdVpcmpuq};

/// zmm31 holds an op's scalar operand. The temporaries are those from 16 up to it.
constexpr unsigned kBroadcastRegister = 31;

inline bool convertsToIntegers(const ir::VectorOp& vector) {
  return vector.function == ir::VectorFunction::Convert && vector.result.type != ir::LaneType::Float;
}

/// The view of a general register that goes with lanes of this width.
inline x86::Gp holding(const x86::Gp& reg, unsigned bits) {
  return sized(reg, bits == 64 ? ir::Width::Bits64 : ir::Width::Bits32);
}
/// The smallest view of a vector register that has so many bytes.
x86::Vec resized(const x86::Vec& reg, unsigned bytes);

/// The instruction that extends the operand's lanes to this width.
asmjit::InstId extension(const ir::VectorOperand& operand, unsigned bits);
/// The one instruction for an integer function of two operands, if there is one.
asmjit::InstId binaryInstruction(ir::VectorFunction function, bool isSigned, unsigned bits);
/// From Add to NegatedMulSub, for singles or doubles. A fused one adds to its first operand.
asmjit::InstId floatInstruction(ir::FloatOp op, unsigned bits);

/// Emits one vector op for one case of its length, and does for each family of ops what they share: operands, masks,
/// tails. Every result is stored to the CpuState at once, so leaving generated code costs nothing more.
///
/// It uses zmm16 to zmm31, which nothing else does, and k1 to k7. rax is scratch.
class VectorCode {
 public:
  /// As many lanes as one host register holds at the width of the computation.
  struct Step {
    unsigned first = 0, lanes = 0, bits = 0;

    unsigned bytesAt(unsigned laneBits) const { return lanes * laneBits / 8; }
  };
  /// Where the op's a, b and c are.
  struct Arguments {
    Location scalar, stride, length;
  };

  Assembly& code;
  const ir::Op& op;
  ir::VectorOp vector;
  Arguments arguments;
  /// Not zero. If it is not known, it is in rcx.
  std::optional<unsigned> length;
  uint32_t site = 0;
  /// Goes to the plain loop, which starts the op again. So it may not be taken once a source has been overwritten.
  Label fallback;
  /// Where other out-of-line code goes once it has done all of the op.
  Label rejoin;
  const uint8_t* missThunk = nullptr;
  bool scalarIsBoxed = false;
  bool addressIsBounded = false;
  /// The dynamic rounding mode, if the host has not been given it.
  std::optional<ir::Rounding> guestOnlyRounding;
  ForwardedVectors forwarded;

  /// No lane from this one on is in the body.
  unsigned limit() const { return length.value_or(vector.lanes); }
  void forEachStep(unsigned bits, const std::function<void(const Step&)>& emitStep);
  /// The steps give the result's lanes, or its bits. Then the mask and the tail are applied, and it is stored.
  void writeLanes(unsigned bits, const std::function<x86::Vec(const Step&)>& produce);
  void writeMask(unsigned bits, const std::function<x86::KReg(const Step&)>& produce);
  /// The result has lane 0 alone.
  void writeFirstLane(const x86::Vec& value);
  /// For a step at the result's own width. `finishGroup` must follow the last.
  void commit(const Step& step, x86::Vec value, unsigned field = 0);
  void finishGroup(unsigned field = 0);

  /// It lasts until the end of the step.
  x86::Vec temporary(unsigned bytes);
  x86::Vec temporary(const Step& step) { return temporary(step.bytesAt(step.bits)); }
  /// An integer is extended to the step's width, and a float is not. The register must not be changed.
  x86::Vec load(const ir::VectorOperand& operand, const Step& step, unsigned field = 0);
  x86::Vec narrowed(const x86::Vec& value, const Step& step);
  /// A new temporary with the result of an instruction.
  template <typename... Operands>
  x86::Vec apply(asmjit::InstId instruction, const x86::Vec& first, const Operands&... others) {
    const x86::Vec result = temporary(first.size());
    code.emit(instruction, result, first, others...);
    return result;
  }
  x86::Vec loadBytes(const x86::Mem& bytes, unsigned size);
  void storeBytes(x86::Mem place, const x86::Vec& value, unsigned size);

  void loadMask(const x86::KReg& target, const ir::VectorOperand& mask, const Step& step);
  /// The lanes from this one up to the length.
  void loadBody(const x86::KReg& target, unsigned first);
  /// In k1, unless all are.
  std::optional<x86::KReg> activeLanes(const Step& step);
  /// Makes the next instruction work under the mask, if there is one.
  x86::Assembler& under(const std::optional<x86::KReg>& mask);

  x86::Mem lanesOf(const ir::VectorOperand& operand, unsigned first = 0, unsigned field = 0) const;
  x86::Mem constant(unsigned bits, const std::function<uint64_t(unsigned lane)>& valueOf) const;
  x86::Mem splat(unsigned bits, uint64_t value) const;
  x86::Mem lowBits(int count) const;
  std::optional<uint64_t> constantScalar() const;
  /// Extended to this width, and with its box tested.
  x86::Gp scalarInRegister(const ir::VectorOperand& operand, unsigned bits);

  /// The next free register, and the scalar once it has been broadcast.
  unsigned nextTemporary = 16;
  std::optional<x86::Vec> broadcast;

 private:
  unsigned pieceBytes() const { return std::min<unsigned>(vector.groupBytes, 64); }
  bool reachesTail(unsigned end) const { return !length || *length < end; }
  bool lacksBox(const ir::VectorOperand& operand) const;
  Step stepAt(unsigned first, unsigned bits) const;
  x86::Vec broadcastScalar(const ir::VectorOperand& operand, unsigned bits, unsigned bytes);
  void commitMask(unsigned first);
  std::optional<x86::Vec> forwardedFrom(const x86::Mem& place, unsigned bytes) const;
};

/// Each gives null for an op that it leaves to the plain loop. One that has a value leaves it in rax.
using VectorEmitter = void (*)(VectorCode&);
VectorEmitter integerEmitter(const ir::VectorOp& vector);
VectorEmitter floatEmitter(const ir::VectorOp& vector);
VectorEmitter permutationEmitter(const ir::VectorOp& vector);
VectorEmitter accessEmitter(const ir::VectorOp& vector, const Runtime& runtime);
/// For a host without AVX-512. It needs the length to be known, and to be all of the lanes.
VectorEmitter avx2Emitter(const ir::Op& op);

/// Tests the bounds and the lines of a contiguous access, and gives the register with its address.
x86::Gp admitContiguous(VectorCode& v);
/// The next instruction touches guest memory.
void noteGuestAccess(VectorCode& v);

/// Brings the upper half of the value down, again and again, until lane 0 is all that is left.
void foldLanes(VectorCode& vector, const x86::Vec& value, unsigned bits,
               const std::function<void(const x86::Vec& sum, const x86::Vec& other)>& combine);

}  // namespace stickler::engine::x64
