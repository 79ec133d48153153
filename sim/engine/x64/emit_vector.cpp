#include "engine/x64/emit_vector.h"

#include "engine/x64/emit_memory.h"
#include "engine/x64/vector_code.h"

namespace stickler::engine::x64 {
namespace {

using ir::VectorFunction;
using namespace asmjit::x86::regs;

/// The code for larger operands would be too long. A mask's lanes count as bytes, since they index the same table.
constexpr unsigned kMaxInlineBytes = 1024;
static_assert(kMaxInlineBytes <= VectorConstants::kMaxCount);

/// Generated code stores each 64 bytes of the result before it reads the sources of the next.
bool canWorkInOrder(const ir::VectorOp& vector) {
  const ir::VectorOperand& result = vector.result;
  const unsigned end = result.offset + vector.lanes * result.bits / 8;
  const auto isSafe = [&](const ir::VectorOperand& source) {
    const unsigned sourceEnd = source.offset + (vector.lanes * source.bits + 7) / 8;
    if (source.kind != ir::VectorOperand::Kind::Lanes || sourceEnd <= result.offset || source.offset >= end)
      return true;
    return source.bits >= result.bits ? source.offset == result.offset : sourceEnd == end;
  };
  return !result.exists() || vector.reduces || std::ranges::all_of(std::array{vector.a, vector.b, vector.c}, isSafe);
}

VectorEmitter emitterFor(const ir::Op& op, const Runtime& runtime, bool hostLacksRounding) {
  const ir::VectorOp& vector = *op.vector;
  const bool isAccess = op.opcode != ir::Opcode::Vector;
  const bool hasWholeWords = !vector.result.exists() || vector.result.bits == 1 || vector.groupBytes >= 4;
  if (!hasWholeWords || !std::has_single_bit(vector.lanes) ||
      vector.lanes * vector.fields * std::max(vector.widestBits(), 8U) > 8 * kMaxInlineBytes ||
      !canWorkInOrder(vector) || (isAccess && !runtime.context.core.inlineTerms().accesses)) {
    return nullptr;
  }
  if (hostLacksRounding && !convertsToIntegers(vector)) return nullptr;
  if (runtime.simd != Simd::Avx512) return runtime.simd == Simd::Avx2 ? avx2Emitter(op) : nullptr;
  if (isAccess) return accessEmitter(vector, runtime);
  if (ir::isFloat(vector.function)) return floatEmitter(vector);
  return vector.function >= VectorFunction::SlideUp ? permutationEmitter(vector) : integerEmitter(vector);
}

void finishOp(ForwardedVectors& forwarded, const Assembly& code, const ir::VectorOp& vector) {
  const uint8_t* result = code.runtime.context.state.bytes() + vector.result.offset;
  forwarded.finishOp(code.displacement(result), vector.result.exists() ? vector.groupBytes * vector.fields : 0);
}

ForwardedVectors emitCase(VectorEmitter emitter, VectorCode vector, std::optional<unsigned> length) {
  vector.length = length;
  emitter(vector);
  if (vector.vector.stopsAtFault) vector.code.move(locationOf(rax), vector.arguments.length);
  finishOp(vector.forwarded, vector.code, vector.vector);
  return vector.forwarded;
}

/// Nearly always the length is all of the lanes, and then nothing needs a mask. Any other gets code of its own.
ForwardedVectors emitCases(VectorEmitter emitter, const VectorCode& vector, const Label& done) {
  Assembly& code = vector.code;
  const Location& length = vector.arguments.length;
  const unsigned lanes = vector.vector.lanes;
  if (vector.op.c == ir::Value::None) return emitCase(emitter, vector, lanes);
  if (length.is(Location::Kind::Constant)) return emitCase(emitter, vector, length.number);
  const x86::Gp count = length.is(Location::Kind::Gpr) ? gprOf(length) : rcx;
  code.move(locationOf(count), length);
  if (vector.vector.function == VectorFunction::Insert) {
    code.test(count, count);
    code.jz(vector.fallback);
    return emitCase(emitter, vector, lanes);
  }
  const Label shorter = code.runtime.simd == Simd::Avx512 ? code.newLabel() : vector.fallback;
  code.cmp(count, lanes);
  code.jne(shorter);
  const ForwardedVectors forwarded = emitCase(emitter, vector, lanes);
  if (code.runtime.simd != Simd::Avx512) return forwarded;
  code.cold([=, &code] {
    code.bind(shorter);
    code.move(locationOf(rcx), locationOf(count));
    code.test(ecx, ecx);
    code.jz(vector.fallback);
    forwarded.reload(code, emitCase(emitter, vector, std::nullopt));
    code.jmp(done);
  });
  return forwarded;
}

/// A front end may keep vectors in ordinary slots.
void forgetConstants(Facts& facts, const ir::VectorOp& vector) {
  if (!vector.result.exists()) return;
  const size_t end = std::min<size_t>(vector.result.offset + vector.groupBytes * vector.fields, ir::kVectorFile);
  for (size_t offset = vector.result.offset; offset < end; offset += sizeof(uint64_t)) {
    facts.setConstant(static_cast<ir::Register>(offset / sizeof(uint64_t)), std::nullopt);
  }
}

}  // namespace

Simd hostSimd() {
#ifdef __x86_64__
  // Ice Lake, Zen 4 and their successors.
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bitalg") &&
      __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("gfni")) {
    return Simd::Avx512;
  }
  if (__builtin_cpu_supports("avx2")) return Simd::Avx2;
#endif
  return Simd::None;
}

uint8_t assumptionsOf(const ir::VectorOp& vector) {
  return kAssumeWholeVectors | (ir::isFloat(vector.function) ? kAssumeHostFloat : 0);
}

void emitVector(BlockEmitter& block, const ir::Op& op) {
  Assembly& code = block.code;
  const ir::VectorOp& vector = *op.vector;
  if (ir::isFloat(vector.function)) {
    code.frame.usesFloat = true;
    block.facts.flagsCopy.reset();
  }
  forgetConstants(block.facts, vector);
  const uint32_t site = block.site();
  const auto runPlainLoop = [&code, site, pass = block.argumentPasser(op)] {
    pass();
    code.request(Service::Vector, site);
    code.mov(rax, rcx);
  };

  const std::optional<ir::Rounding> rounding =
      vector.rounding == ir::Rounding::Dynamic ? block.guestOnlyRounding : std::nullopt;
  const Location length = block.at(op.c);
  const int64_t shortest = code.runtime.simd == Simd::Avx512 ? 1 : vector.lanes;
  const bool hasOddLength = op.c != ir::Value::None && length.is(Location::Kind::Constant) &&
                            (length.number < shortest || length.number > vector.lanes);
  if (const VectorEmitter emitter = hasOddLength ? nullptr : emitterFor(op, code.runtime, rounding.has_value())) {
    const Label done = code.newLabel(), fallback = code.newLabel(), rejoin = code.newLabel();
    const ValueState scalar = op.a != ir::Value::None ? block[op.a] : ValueState{};
    const bool takesSingle = std::ranges::any_of(std::array{vector.a, vector.b}, [](const ir::VectorOperand& operand) {
      return operand.isScalar() && operand.bits == 32;
    });
    block.forwarded = emitCases(emitter,
                                {.code = code,
                                 .op = op,
                                 .vector = vector,
                                 .arguments = {block.at(op.a), block.at(op.b), length},
                                 .site = site,
                                 .fallback = fallback,
                                 .rejoin = rejoin,
                                 .missThunk = missThunkFor(block, op.opcode == ir::Opcode::VectorStore),
                                 .scalarIsBoxed = scalar.boxed && takesSingle,
                                 .addressIsBounded = scalar.addressSteps != Facts::kAnyAddress,
                                 .guestOnlyRounding = rounding,
                                 .forwarded = block.forwarded},
                                done);
    code.bind(done);
    code.cold([=, &code, forwarded = block.forwarded] {
      code.bind(fallback);
      runPlainLoop();
      code.bind(rejoin);
      forwarded.reload(code, {});
      code.jmp(done);
    });
  } else {
    runPlainLoop();
    finishOp(block.forwarded, code, vector);
  }
  if (block.result().uses != 0) block.define(rax);
}

}  // namespace stickler::engine::x64
