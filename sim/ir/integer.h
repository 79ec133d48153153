#pragma once

#include <bit>
#include <type_traits>

#include "ir/packet.h"
#include "support/bits.h"

namespace stickler::ir {

template <typename Word>
constexpr bool holds(Condition condition, Word a, Word b) {
  using Signed = std::make_signed_t<Word>;
  switch (condition) {
    case Condition::Equal: return a == b;
    case Condition::NotEqual: return a != b;
    case Condition::Less: return static_cast<Signed>(a) < static_cast<Signed>(b);
    case Condition::GreaterEqual: return static_cast<Signed>(a) >= static_cast<Signed>(b);
    case Condition::LessUnsigned: return a < b;
    case Condition::GreaterEqualUnsigned: return a >= b;
  }
  return false;
}

template <typename Word>
[[gnu::always_inline]] constexpr Word evaluateWord(const Op& op, Word a, Word b) {
  constexpr unsigned kBits = sizeof(Word) * 8;
  const auto signedA = static_cast<std::make_signed_t<Word>>(a);
  const auto signedB = static_cast<std::make_signed_t<Word>>(b);
  switch (op.opcode) {
    case Opcode::Add: return a + b;
    case Opcode::Sub: return a - b;
    case Opcode::Mul: return a * b;
    case Opcode::MulHigh: return static_cast<Word>((__int128_t{signedA} * signedB) >> kBits);
    case Opcode::MulHighUnsigned: return static_cast<Word>((__uint128_t{a} * b) >> kBits);
    case Opcode::Div: return b == 0 ? ~Word{0} : signedB == -1 ? Word{0} - a : static_cast<Word>(signedA / signedB);
    case Opcode::DivUnsigned: return b == 0 ? ~Word{0} : a / b;
    case Opcode::Rem: return b == 0 ? a : signedB == -1 ? 0 : static_cast<Word>(signedA % signedB);
    case Opcode::RemUnsigned: return b == 0 ? a : a % b;
    case Opcode::And: return a & b;
    case Opcode::Or: return a | b;
    case Opcode::Xor: return a ^ b;
    case Opcode::ShiftLeft: return a << (b % kBits);
    case Opcode::ShiftRight: return a >> (b % kBits);
    case Opcode::ShiftRightSigned: return static_cast<Word>(signedA >> (b % kBits));
    case Opcode::RotateRight: return std::rotr(a, static_cast<int>(b % kBits));
    case Opcode::Compare: return holds(op.condition, a, b);
    case Opcode::CountLeadingZeros: return std::countl_zero(a);
    case Opcode::CountTrailingZeros: return std::countr_zero(a);
    case Opcode::CountOnes: return std::popcount(a);
    case Opcode::SwapBytes: return static_cast<Word>(__builtin_bswap64(a) >> (64 - kBits));
    case Opcode::SignExtend: return static_cast<Word>(signExtend(a, op.size * 8U));
    default: __builtin_unreachable();
  }
}

/// The meaning of the ops from Add to SignExtend.
[[gnu::always_inline]] constexpr uint64_t evaluateInteger(const Op& op, uint64_t a, uint64_t b) {
  return op.width == Width::Bits64 ? evaluateWord(op, a, b)
                                   : evaluateWord(op, static_cast<uint32_t>(a), static_cast<uint32_t>(b));
}

/// The register value that a load gives for these bytes.
constexpr uint64_t filled(uint64_t bytes, MemoryForm form) {
  const unsigned bits = form.size * 8U;
  switch (form.fill) {
    case Fill::Zeros: return zeroExtend(bytes, bits);
    case Fill::SignTo32: return zeroExtend(signExtend(bytes, bits), 32);
    case Fill::SignTo64: return signExtend(bytes, bits);
    case Fill::Ones: return bytes | ~lowMask(bits);
  }
  return bytes;
}

/// The op does nothing but give its result, so it can be dropped if nothing uses that.
constexpr bool isPure(Opcode opcode) { return opcode <= Opcode::Call && opcode != Opcode::Write; }

/// The op concerns more than values and registers.
constexpr bool canTrapOrBeSeen(Opcode opcode) { return opcode > Opcode::Call; }

}  // namespace stickler::ir
