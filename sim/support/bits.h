#pragma once

#include "support/types.h"

namespace stickler {

constexpr uint64_t lowMask(unsigned bits) { return bits >= 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1; }

constexpr uint64_t zeroExtend(uint64_t value, unsigned bits) { return value & lowMask(bits); }

/// `bits` is 1 to 64.
constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr uint64_t bitField(uint64_t value, unsigned lowest, unsigned bits) {
  return (value >> lowest) & lowMask(bits);
}

/// `alignment` is a power of two.
constexpr uint64_t alignDown(uint64_t value, uint64_t alignment) { return value & ~(alignment - 1); }
constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) { return alignDown(value + alignment - 1, alignment); }

}  // namespace stickler
