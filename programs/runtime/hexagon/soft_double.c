// The correctly rounded operations that the hardware lacks. They work in integers, and leave the rounding and the flags
// to real FP instructions: so they obey USR's rounding mode and trap enables without ever touching USR.

#include <math.h>

#include "double.h"
#include "runtime.h"

static float hardware_product(float a, float b) {
  __asm__ volatile("%0 = sfmpy(%0, %1)" : "+r"(a) : "r"(b));
  return a;
}

static uint64_t hardware_conversion(int64_t integer) {
  __asm__ volatile("%0 = convert_d2df(%0)" : "+r"(integer));
  return integer;
}

static double invalid(void) {
  hardware_product(0, INFINITY);
  return double_of(UINT64_MAX);
}

// A comparison finds a signalling NaN invalid.
static double propagated_nan(double a, double b) {
  __asm__ volatile("p0 = dfcmp.eq(%0, %1)" : : "r"(a), "r"(b) : "p0");
  return double_of(UINT64_MAX);
}

static double divided_by_zero(uint64_t sign) {
  float one = 1;
  __asm__ volatile("%0 = sffixupn(%0, %1)" : "+r"(one) : "r"(0));
  return double_of(sign | INFINITE_BITS);
}

static double overflowed(uint64_t sign) {
  const uint32_t single = __builtin_bit_cast(uint32_t, hardware_product(sign ? -0x1p127f : 0x1p127f, 0x1p127f));
  // The largest finite number is odd, and infinity is even.
  return double_of(sign | (INFINITE_BITS - single % 2));
}

// What x + -x gives in the present rounding mode.
static double cancelled(void) {
  uint32_t single = 0;
  __asm__ volatile("%0 = sfsub(%0, %0)" : "+r"(single));
  return double_of((uint64_t)single << 32);
}

typedef unsigned _BitInt(128) Wide;

static Wide shift_right_sticky(Wide value, int count) {
  if (count >= 128) return value != 0;
  return value >> count | (value >> count << count != value);
}

// Rounds significand * 2^(exponent - 62). Bit 62 is set, and bit 0 stands for anything below it.
static double rounded(uint64_t sign, int exponent, uint64_t significand) {
  const uint64_t top = UINT64_C(1) << 62;
  if (exponent > 1023) return overflowed(sign);
  int64_t rebias = (int64_t)(exponent - 62) * (int64_t)IMPLICIT_BIT;
  if (exponent < -1022) {
    // A leading one makes the conversion round at the subnormal's last place; the rebias takes it away again.
    significand = (uint64_t)shift_right_sticky(significand, -1022 - exponent) | top;
    rebias = -(int64_t)bits_of(0x1p62);
    if (significand % 1024 != 0) hardware_product(0x1p-100f, 0x1p-100f);
  }
  const uint64_t magnitude = (hardware_conversion(sign ? -significand : significand) & ~SIGN_BIT) + rebias;
  return magnitude >= INFINITE_BITS ? overflowed(sign) : double_of(sign | magnitude);
}

static double divide(double a, double b) {
  const uint64_t sign = sign_of(a) ^ sign_of(b);
  if (is_nan(a) || is_nan(b)) return propagated_nan(a, b);
  if (is_infinite(a)) return is_infinite(b) ? invalid() : double_of(sign | INFINITE_BITS);
  if (is_zero(b)) return is_zero(a) ? invalid() : divided_by_zero(sign);
  if (is_zero(a) || is_infinite(b)) return double_of(sign);

  const struct Unpacked x = unpack(a), y = unpack(b);
  const int is_less = x.significand < y.significand;
  uint64_t remainder = x.significand << is_less, quotient = 0;
  // Each digit of 11 bits is guessed from below with a reciprocal that is good to 15.
  const uint32_t reciprocal = UINT32_MAX / ((uint32_t)(y.significand >> 36) + 1);
  for (int digits = 0; digits < 6; ++digits, remainder <<= 11) {
    uint32_t digit = (uint64_t)(uint32_t)(remainder >> 32) * reciprocal >> 36;
    for (remainder -= digit * y.significand; remainder >= y.significand; remainder -= y.significand) ++digit;
    quotient = quotient << 11 | digit;
  }
  return rounded(sign, x.exponent - y.exponent - is_less, quotient << 7 | (remainder != 0));
}

static double square_root(double a) {
  if (is_nan(a)) return propagated_nan(a, a);
  if (is_zero(a) || bits_of(a) == INFINITE_BITS) return a;
  if (sign_of(a)) return invalid();

  const struct Unpacked x = unpack(a);
  uint64_t remainder = x.significand << (2 + (x.exponent & 1)), root = 0;
  for (uint64_t bit = UINT64_C(1) << 54; bit != 0; bit >>= 1, remainder <<= 1) {
    if (remainder < 2 * root + bit) continue;
    remainder -= 2 * root + bit;
    root += bit;
  }
  return rounded(0, x.exponent >> 1, root << 8 | (remainder != 0));
}

// Rounds value * 2^(exponent - 124), which is not zero.
static double rounded_wide(uint64_t sign, int exponent, Wide value) {
  const uint64_t high = value >> 64;
  const int top = high != 0 ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)value);
  return rounded(sign, exponent + top - 124, top > 62 ? shift_right_sticky(value, top - 62) : value << (62 - top));
}

static double multiply_add(double a, double b, double c) {
  const uint64_t sign = sign_of(a) ^ sign_of(b);
  if (is_nan(a) || is_nan(b) || is_nan(c)) return propagated_nan(c, c), propagated_nan(a, b);
  const bool is_zero_product = is_zero(a) || is_zero(b);
  if (is_infinite(a) || is_infinite(b)) {
    return is_zero_product || (is_infinite(c) && sign_of(c) != sign) ? invalid() : double_of(sign | INFINITE_BITS);
  }
  if (is_infinite(c)) return c;
  if (is_zero_product) return is_zero(c) && sign_of(c) != sign ? cancelled() : c;

  const struct Unpacked x = unpack(a), y = unpack(b);
  Wide product = (Wide)x.significand * y.significand << 20;
  if (is_zero(c)) return rounded_wide(sign, x.exponent + y.exponent, product);
  const struct Unpacked z = unpack(c);
  const int exponent = x.exponent + y.exponent > z.exponent ? x.exponent + y.exponent : z.exponent;
  const Wide addend = shift_right_sticky((Wide)z.significand << 72, exponent - z.exponent);
  product = shift_right_sticky(product, exponent - x.exponent - y.exponent);
  if (sign_of(c) == sign) return rounded_wide(sign, exponent, product + addend);
  if (product == addend) return cancelled();
  return product > addend ? rounded_wide(sign, exponent, product - addend)
                          : rounded_wide(sign_of(c), exponent, addend - product);
}

static double scale(double a, int power) {
  if (is_nan(a)) return propagated_nan(a, a);
  if (is_zero(a) || is_infinite(a)) return a;
  const struct Unpacked x = unpack(a);
  return rounded(sign_of(a), x.exponent + (power > 4096 ? 4096 : power < -4096 ? -4096 : power), x.significand << 10);
}

// Cores before V66 cannot add doubles, and those before V67 cannot multiply them.
static double add(double a, double b) { return multiply_add(a, 1, b); }
static double subtract(double a, double b) { return multiply_add(b, -1, a); }
static double multiply(double a, double b) { return multiply_add(a, b, double_of(sign_of(a) ^ sign_of(b))); }

// A double has more than twice a single's bits, so rounding twice changes neither of these.
static float divide_singles(float a, float b) { return (float)divide(a, b); }
static float square_root_single(float a) { return (float)square_root(a); }

EXPORT_AS(__hexagon_adddf3, add);
EXPORT_AS(__hexagon_subdf3, subtract);
EXPORT_AS(__hexagon_muldf3, multiply);
EXPORT_AS(__hexagon_divdf3, divide);
EXPORT_AS(__hexagon_divsf3, divide_singles);
EXPORT_AS(__hexagon_sqrtdf2, square_root);
EXPORT_AS(__hexagon_sqrtf, square_root_single);
EXPORT_AS(__hexagon_fast_adddf3, add);
EXPORT_AS(__hexagon_fast_subdf3, subtract);
EXPORT_AS(__hexagon_fast_muldf3, multiply);
EXPORT_AS(__hexagon_fast_divdf3, divide);
EXPORT_AS(__hexagon_fast_divsf3, divide_singles);
EXPORT_AS(__hexagon_fast2_sqrtdf2, square_root);
EXPORT_AS(__hexagon_fast2_sqrtf, square_root_single);
EXPORT_AS(sqrt, square_root);
EXPORT_AS(sqrtf, square_root_single);
EXPORT_AS(fma, multiply_add);
EXPORT_AS(ldexp, scale);
EXPORT_AS(scalbn, scale);
