#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SIGN_BIT (UINT64_C(1) << 63)
#define IMPLICIT_BIT (UINT64_C(1) << 52)
#define INFINITE_BITS (UINT64_C(0x7ff) << 52)

static inline uint64_t bits_of(double value) { return __builtin_bit_cast(uint64_t, value); }
static inline double double_of(uint64_t bits) { return __builtin_bit_cast(double, bits); }

// These look at the bits, so they raise no flag.
static inline uint64_t sign_of(double value) { return bits_of(value) & SIGN_BIT; }
static inline uint64_t magnitude_of(double value) { return bits_of(value) & ~SIGN_BIT; }
static inline bool is_zero(double value) { return magnitude_of(value) == 0; }
static inline bool is_infinite(double value) { return magnitude_of(value) == INFINITE_BITS; }
static inline bool is_nan(double value) { return magnitude_of(value) > INFINITE_BITS; }
static inline bool is_finite(double value) { return magnitude_of(value) < INFINITE_BITS; }

// The magnitude is significand * 2^(exponent - 52), and the significand has bit 52 set.
struct Unpacked {
  uint64_t significand;
  int exponent;
};

// The value is finite and not zero.
static inline struct Unpacked unpack(double value) {
  const uint64_t magnitude = magnitude_of(value);
  if (magnitude >= IMPLICIT_BIT) {
    return (struct Unpacked){magnitude % IMPLICIT_BIT + IMPLICIT_BIT, (int)(magnitude >> 52) - 1023};
  }
  const int shift = __builtin_clzll(magnitude) - 11;
  return (struct Unpacked){magnitude << shift, -1022 - shift};
}
