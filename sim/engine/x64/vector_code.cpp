#include "engine/x64/vector_code.h"

#include <bit>
#include <cassert>

namespace stickler::engine::x64 {
namespace {

namespace Inst = x86::Inst;
using namespace asmjit::x86::regs;
using Kind = Location::Kind;

/// By the source's width and then the result's, each from 8 bits up.
using Conversions = std::array<LaneForms, 4>;
constexpr Conversions kZeroExtend = {{{0, Inst::kIdVpmovzxbw, Inst::kIdVpmovzxbd, Inst::kIdVpmovzxbq},
                                      {0, 0, Inst::kIdVpmovzxwd, Inst::kIdVpmovzxwq},
                                      {0, 0, 0, Inst::kIdVpmovzxdq}}};
constexpr Conversions kSignExtend = {{{0, Inst::kIdVpmovsxbw, Inst::kIdVpmovsxbd, Inst::kIdVpmovsxbq},
                                      {0, 0, Inst::kIdVpmovsxwd, Inst::kIdVpmovsxwq},
                                      {0, 0, 0, Inst::kIdVpmovsxdq}}};
constexpr Conversions kTruncateLanes = {{{},
                                         {Inst::kIdVpmovwb},
                                         {Inst::kIdVpmovdb, Inst::kIdVpmovdw},
                                         {Inst::kIdVpmovqb, Inst::kIdVpmovqw, Inst::kIdVpmovqd}}};
/// For masks of 8 to 64 lanes.
constexpr LaneForms kMoveMask = {Inst::kIdKmovb, Inst::kIdKmovw, Inst::kIdKmovd, Inst::kIdKmovq};

asmjit::InstId conversion(const Conversions& table, unsigned from, unsigned to) {
  return formFor(table[std::countr_zero(from) - 3], to);
}

}  // namespace

x86::Vec resized(const x86::Vec& reg, unsigned bytes) {
  return bytes <= 16 ? x86::Vec(reg.xmm()) : bytes <= 32 ? x86::Vec(reg.ymm()) : x86::Vec(reg.zmm());
}

asmjit::InstId extension(const ir::VectorOperand& operand, unsigned bits) {
  return conversion(operand.isSigned() ? kSignExtend : kZeroExtend, operand.bits, bits);
}

x86::Vec VectorCode::temporary(unsigned bytes) {
  assert(nextTemporary < kBroadcastRegister);
  forwarded.forgetRegister(nextTemporary);
  return resized(x86::xmm(nextTemporary++), bytes);
}

x86::Mem VectorCode::lanesOf(const ir::VectorOperand& operand, unsigned first, unsigned field) const {
  const size_t offset = operand.offset + first * operand.bits / 8 + field * vector.groupBytes;
  return x86::ptr(kBase, code.displacement(code.runtime.context.state.bytes() + offset));
}

x86::Mem VectorCode::constant(unsigned bits, const std::function<uint64_t(unsigned)>& valueOf) const {
  VectorConstants::Bytes bytes{};
  for (unsigned lane = 0; lane < bytes.size() * 8 / bits; ++lane)
    ir::writeLane(bytes.data(), bits, lane, valueOf(lane));
  return x86::ptr(kBase, code.displacement(code.runtime.vectorConstants.find(bytes)));
}

x86::Mem VectorCode::splat(unsigned bits, uint64_t value) const {
  return constant(bits, [value](unsigned /*lane*/) { return value; });
}

x86::Mem VectorCode::lowBits(int count) const { return code.near(code.runtime.vectorConstants.lowMasks()[count]); }

std::optional<uint64_t> VectorCode::constantScalar() const {
  return arguments.scalar.is(Kind::Constant) ? std::optional<uint64_t>(arguments.scalar.number) : std::nullopt;
}

std::optional<x86::Vec> VectorCode::forwardedFrom(const x86::Mem& place, unsigned bytes) const {
  return place.hasIndex() ? std::nullopt : forwarded.find(place.offsetLo32(), bytes);
}

x86::Vec VectorCode::loadBytes(const x86::Mem& bytes, unsigned size) {
  const x86::Vec value = temporary(size);
  if (const std::optional<x86::Vec> held = size > 4 ? forwardedFrom(bytes, size) : std::nullopt) {
    code.emit(size == 8 ? Inst::kIdVmovq : Inst::kIdVmovdqa64, value, *held);
    return value;
  }
  // A load that is wider than the store before it has to wait until that store is done.
  code.emit(size <= 4 ? Inst::kIdVmovd : size == 8 ? Inst::kIdVmovq : Inst::kIdVmovdqu64, value, bytes);
  return value;
}

void VectorCode::storeBytes(x86::Mem place, const x86::Vec& value, unsigned size) {
  place.setSize(size);
  code.emit(size == 4 ? Inst::kIdVmovd : size == 8 ? Inst::kIdVmovq : Inst::kIdVmovdqu64, place, resized(value, size));
}

bool VectorCode::lacksBox(const ir::VectorOperand& operand) const {
  return operand.type == ir::LaneType::Float && operand.bits < 64 && !scalarIsBoxed;
}

x86::Gp VectorCode::scalarInRegister(const ir::VectorOperand& operand, unsigned bits) {
  const x86::Gp value = arguments.scalar.is(Kind::Gpr) ? gprOf(arguments.scalar) : rax;
  code.move(locationOf(value), arguments.scalar);
  if (lacksBox(operand)) {
    code.cmp(value, splat(64, ~lowMask(operand.bits)));
    code.jb(fallback);
  }
  if (bits == operand.bits) return value;
  code.rorx(rax, value, operand.bits);
  operand.isSigned() ? code.sar(rax, 64 - operand.bits) : code.shr(rax, 64 - operand.bits);
  return rax;
}

x86::Vec VectorCode::broadcastScalar(const ir::VectorOperand& operand, unsigned bits, unsigned bytes) {
  const x86::Vec target = resized(x86::xmm(kBroadcastRegister), bytes);
  if (const std::optional<uint64_t> known = constantScalar(); known && !lacksBox(operand)) {
    code.vmovdqu64(
        target, splat(bits, operand.isSigned() ? signExtend(*known, operand.bits) : zeroExtend(*known, operand.bits)));
  } else if (arguments.scalar.is(Kind::Xmm) && bits == operand.bits) {
    if (lacksBox(operand)) scalarInRegister(operand, bits);
    code.emit(formFor(kBroadcastLane, bits), target, xmmOf(arguments.scalar));
  } else {
    const x86::Gp value = scalarInRegister(operand, bits);
    code.emit(formFor(kBroadcastLane, bits), target, holding(value, bits));
  }
  return target;
}

x86::Vec VectorCode::load(const ir::VectorOperand& operand, const Step& step, unsigned field) {
  const unsigned bits = operand.type == ir::LaneType::Float ? operand.bits : step.bits;
  if (operand.isScalar()) {
    if (!broadcast) broadcast = broadcastScalar(operand, bits, step.bytesAt(bits));
    return *broadcast;
  }
  const x86::Mem lanes = lanesOf(operand, step.first, field);
  if (bits == operand.bits) return loadBytes(lanes, step.bytesAt(bits));
  const x86::Vec value = temporary(step);
  const std::optional<x86::Vec> held = forwardedFrom(lanes, step.bytesAt(operand.bits));
  code.emit(extension(operand, bits), value, held ? asmjit::Operand(*held) : asmjit::Operand(lanes));
  return value;
}

x86::Vec VectorCode::narrowed(const x86::Vec& value, const Step& step) {
  if (step.bits == vector.result.bits) return value;
  const x86::Vec result = temporary(step.bytesAt(vector.result.bits));
  code.emit(conversion(kTruncateLanes, step.bits, vector.result.bits), result, value);
  return result;
}

void VectorCode::loadMask(const x86::KReg& target, const ir::VectorOperand& mask, const Step& step) {
  code.emit(formFor(kMoveMask, std::max(step.lanes, 8U)), target, lanesOf(mask, step.first));
}

void VectorCode::loadBody(const x86::KReg& target, unsigned first) {
  x86::Mem entry = lowBits(static_cast<int>(length.value_or(0) - first));
  if (!length) entry.setIndex(rcx, 3);
  code.kmovq(target, entry);
}

std::optional<x86::KReg> VectorCode::activeLanes(const Step& step) {
  const bool isPartial = reachesTail(step.first + step.lanes);
  if (!isPartial && !vector.mask.exists()) return std::nullopt;
  isPartial ? loadBody(k1, step.first) : loadMask(k1, vector.mask, step);
  if (isPartial && vector.mask.exists()) {
    loadMask(k7, vector.mask, step);
    code.kandq(k1, k1, k7);
  }
  return k1;
}

x86::Assembler& VectorCode::under(const std::optional<x86::KReg>& mask) { return mask ? code.k(*mask) : code; }

VectorCode::Step VectorCode::stepAt(unsigned first, unsigned bits) const {
  return {first, std::clamp(std::bit_ceil(limit()), 128 / bits, 512 / bits), bits};
}

void VectorCode::forEachStep(unsigned bits, const std::function<void(const Step&)>& emitStep) {
  const unsigned kept = nextTemporary;
  for (Step step = stepAt(0, bits); step.first < limit(); step.first += step.lanes) {
    emitStep(step);
    nextTemporary = kept;
  }
}

void VectorCode::commit(const Step& step, x86::Vec value, unsigned field) {
  const unsigned bytes = pieceBytes();
  const Step piece{step.first, bytes / vector.result.bytes(), vector.result.bits};
  const x86::Mem place = lanesOf(vector.result, piece.first, field);
  const unsigned kept = nextTemporary;
  const auto blend = [&](bool fills) {
    const x86::Vec background = loadBytes(fills ? splat(8, UINT8_MAX) : place, bytes);
    code.k(k7).emit(formFor(kMoveLanes, piece.bits), background, resized(value, bytes));
    value = background;
  };
  if (vector.mask.exists()) {
    loadMask(k7, vector.mask, piece);
    blend(vector.fillsInactive);
  }
  if (reachesTail(piece.first + piece.lanes)) {
    loadBody(k7, piece.first);
    blend(vector.fillsTail);
  }
  storeBytes(place, value, bytes);
  // Scalar ops may write what lies below the vector file.
  if (vector.result.offset >= ir::kVectorFile) forwarded.keep(code, place.offsetLo32(), value, bytes, nextTemporary);
  nextTemporary = kept;
}

void VectorCode::finishGroup(unsigned field) {
  const unsigned bytes = pieceBytes();
  const auto written = static_cast<unsigned>(alignUp(uint64_t{limit()} * vector.result.bytes(), bytes));
  if (!vector.fillsTail || written == vector.groupBytes) return;
  const x86::Vec ones = loadBytes(splat(8, UINT8_MAX), bytes);
  for (unsigned offset = written; offset < vector.groupBytes; offset += bytes) {
    storeBytes(lanesOf(vector.result, offset / vector.result.bytes(), field), ones, bytes);
  }
  --nextTemporary;
}

// Narrowed steps are joined, so that a group is always stored in the pieces in which it is loaded.
void VectorCode::writeLanes(unsigned bits, const std::function<x86::Vec(const Step&)>& produce) {
  const unsigned pieceLanes = pieceBytes() / vector.result.bytes();
  const x86::Vec joined = temporary(pieceBytes());
  forEachStep(bits, [&](const Step& step) {
    x86::Vec value = produce(step);
    const unsigned place = step.first % pieceLanes / step.lanes;
    const bool isLast = (step.first + step.lanes) % pieceLanes == 0 || step.first + step.lanes >= limit();
    if (place != 0) {
      code.emit(value.size() == 32 ? Inst::kIdVinserti64x4 : Inst::kIdVinserti32x4, joined, joined, value, place);
      value = joined;
    } else if (!isLast) {
      code.vmovdqa64(resized(joined, value.size()), value);
    }
    if (isLast) commit({step.first - step.first % pieceLanes}, value);
  });
  finishGroup();
}

void VectorCode::writeFirstLane(const x86::Vec& value) {
  length = 1;
  vector.mask = {};
  commit({}, value);
  finishGroup();
}

/// Stores k6 as the 64 lanes from this one on.
void VectorCode::commitMask(unsigned first) {
  const x86::Mem place = lanesOf(vector.result, first);
  const asmjit::InstId move = formFor(kMoveMask, std::min(8 * vector.groupBytes, 64));
  const auto blend = [&](bool fills) {
    if (fills) {
      code.knotq(k7, k7);
    } else {
      code.kandq(k6, k6, k7);
      code.emit(move, k5, place);
      code.kandnq(k7, k7, k5);
    }
    code.korq(k6, k6, k7);
  };
  if (vector.mask.exists()) {
    loadMask(k7, vector.mask, {first, std::min(std::bit_ceil(limit()), 64U)});
    blend(vector.fillsInactive);
  }
  if (reachesTail(first + 64)) {
    loadBody(k7, first);
    blend(vector.fillsTail);
  }
  code.emit(move, place, k6);
}

void VectorCode::writeMask(unsigned bits, const std::function<x86::KReg(const Step&)>& produce) {
  forEachStep(bits, [&](const Step& step) {
    const x86::KReg part = produce(step);
    if (step.first % 64 == 0) {
      code.kmovq(k6, part);
    } else {
      code.kshiftlq(part, part, step.first % 64);
      code.korq(k6, k6, part);
    }
    const unsigned end = step.first + step.lanes;
    if (end % 64 == 0 || end >= limit()) commitMask(step.first - step.first % 64);
  });
  for (auto first = static_cast<unsigned>(alignUp(limit(), 64)); vector.fillsTail && first < vector.groupBytes * 8U;
       first += 64) {
    x86::Mem place = lanesOf(vector.result, first);
    place.setSize(8);
    code.mov(place, -1);
  }
}

void foldLanes(VectorCode& vector, const x86::Vec& value, unsigned bits,
               const std::function<void(const x86::Vec&, const x86::Vec&)>& combine) {
  const x86::Vec other = vector.temporary(value.size());
  for (unsigned half = value.size() / 2; half * 8 >= bits; half /= 2) {
    if (half >= 16) {
      vector.code.emit(half == 32 ? Inst::kIdVextracti64x4 : Inst::kIdVextracti32x4, resized(other, half),
                       resized(value, 2 * half), 1);
    } else {
      vector.code.vpsrldq(other.xmm(), value.xmm(), half);
    }
    combine(resized(value, half), resized(other, half));
  }
}

}  // namespace stickler::engine::x64
