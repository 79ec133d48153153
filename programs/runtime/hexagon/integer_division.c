// Hexagon has no divide instruction. Dividing by zero gives all ones, and leaves the dividend as the remainder.

#include <stdint.h>

#include "runtime.h"

#define DEFINE_DIVISION(mode, Signed, Unsigned, leading_zeros)                                            \
  static inline Unsigned divide_##mode(Unsigned* remainder, Unsigned divisor) {                           \
    if (divisor == 0) return (Unsigned) - 1;                                                              \
    if (*remainder < divisor) return 0;                                                                   \
    const int shift = leading_zeros(divisor) - leading_zeros(*remainder);                                 \
    Unsigned quotient = 0;                                                                                \
    divisor <<= shift;                                                                                    \
    _Pragma("nounroll") for (int step = 0; step <= shift; ++step, divisor >>= 1) {                        \
      const int fits = *remainder >= divisor;                                                             \
      if (fits) *remainder -= divisor;                                                                    \
      quotient = quotient * 2 + fits;                                                                     \
    }                                                                                                     \
    return quotient;                                                                                      \
  }                                                                                                       \
  static inline Unsigned negate_##mode(Unsigned value, Signed sign) { return sign < 0 ? -value : value; } \
  EXPORT Unsigned __hexagon_udiv##mode##3(Unsigned a, Unsigned b) { return divide_##mode(&a, b); }        \
  EXPORT Unsigned __hexagon_umod##mode##3(Unsigned a, Unsigned b) {                                       \
    divide_##mode(&a, b);                                                                                 \
    return a;                                                                                             \
  }                                                                                                       \
  EXPORT Signed __hexagon_div##mode##3(Signed a, Signed b) {                                              \
    Unsigned remainder = negate_##mode(a, a);                                                             \
    return negate_##mode(divide_##mode(&remainder, negate_##mode(b, b)), b == 0 ? 0 : a ^ b);             \
  }                                                                                                       \
  EXPORT Signed __hexagon_mod##mode##3(Signed a, Signed b) {                                              \
    Unsigned remainder = negate_##mode(a, a);                                                             \
    divide_##mode(&remainder, negate_##mode(b, b));                                                       \
    return negate_##mode(remainder, a);                                                                   \
  }

DEFINE_DIVISION(si, int32_t, uint32_t, __builtin_clz)
DEFINE_DIVISION(di, int64_t, uint64_t, __builtin_clzll)
