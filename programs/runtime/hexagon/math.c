// The functions of <math.h> whose results are exact, and the compiler's helpers for powers and complex numbers.

#include <math.h>

#include "double.h"
#include "runtime.h"

EXPORT double fabs(double x) { return double_of(magnitude_of(x)); }
EXPORT double copysign(double x, double y) { return double_of(magnitude_of(x) | sign_of(y)); }
EXPORT double fmin(double x, double y) { return is_nan(y) || x < y ? x : y; }
EXPORT double fmax(double x, double y) { return is_nan(y) || x > y ? x : y; }

static bool is_large(double x) { return magnitude_of(x) >= bits_of(0x1p52); }

EXPORT double trunc(double x) {
  if (is_large(x)) return x;
  const int exponent = (int)(magnitude_of(x) >> 52) - 1023;
  return double_of(exponent < 0 ? sign_of(x) : bits_of(x) & -(IMPLICIT_BIT >> exponent));
}

EXPORT double floor(double x) { return x < trunc(x) ? trunc(x) - 1 : trunc(x); }
EXPORT double ceil(double x) { return x > trunc(x) ? trunc(x) + 1 : trunc(x); }
EXPORT double round(double x) {
  return !is_large(x) && fabs(x - trunc(x)) >= 0.5 ? trunc(x) + copysign(1, x) : trunc(x);
}

EXPORT long long llrint(double x) {
  long long integer;
  __asm__ volatile("%0 = convert_df2d(%1)" : "=r"(integer) : "r"(x));
  return integer;
}

EXPORT long lrint(double x) {
  long integer;
  __asm__ volatile("%0 = convert_df2w(%1)" : "=r"(integer) : "r"(x));
  return integer;
}

EXPORT double rint(double x) { return is_large(x) ? x : copysign((double)llrint(x), x); }

EXPORT double nearbyint(double x) {
  if (is_large(x) || x == trunc(x)) return x;
  uint32_t usr;
  __asm__ volatile("%0 = usr" : "=r"(usr));
  switch (usr >> 22 & 3) {
    case 1: return trunc(x);
    case 2: return floor(x);
    case 3: return ceil(x);
    default: return fabs(x - trunc(x)) == 0.5 ? 2 * round(x * 0.5) : round(x);
  }
}

EXPORT long lround(double x) { return (long)round(x); }
EXPORT long long llround(double x) { return (long long)round(x); }

EXPORT double modf(double x, double* whole) {
  *whole = trunc(x);
  return copysign(is_infinite(x) ? 0 : x - *whole, x);
}

EXPORT double frexp(double x, int* exponent) {
  *exponent = 0;
  if (is_zero(x) || !is_finite(x)) return x;
  const struct Unpacked parts = unpack(x);
  *exponent = parts.exponent + 1;
  return double_of(sign_of(x) | bits_of(0.5) | parts.significand % IMPLICIT_BIT);
}

EXPORT double fmod(double x, double y) {
  if (!is_finite(x) || is_nan(y) || is_zero(y)) return x * y / (x * y);  // NOLINT(misc-redundant-expression): a NaN
  if (magnitude_of(x) < magnitude_of(y)) return x;
  struct Unpacked rest = unpack(x);
  const struct Unpacked divisor = unpack(y);
  for (;; --rest.exponent, rest.significand <<= 1) {
    if (rest.significand >= divisor.significand) rest.significand -= divisor.significand;
    if (rest.exponent == divisor.exponent) break;
  }
  return copysign(ldexp((double)(int64_t)rest.significand, rest.exponent - 52), x);
}

#define ONE_SINGLE(Result, name) \
  EXPORT Result name##f(float x) { return (Result)name(x); }
#define TWO_SINGLES(name, Second) \
  EXPORT float name##f(float x, Second y) { return (float)name(x, y); }

// clang-format off
ONE_SINGLE(float, fabs) ONE_SINGLE(float, trunc) ONE_SINGLE(float, floor) ONE_SINGLE(float, ceil)
ONE_SINGLE(float, round) ONE_SINGLE(float, rint) ONE_SINGLE(float, nearbyint)
ONE_SINGLE(long, lrint) ONE_SINGLE(long, lround) ONE_SINGLE(long long, llrint) ONE_SINGLE(long long, llround)
TWO_SINGLES(copysign, float) TWO_SINGLES(fmin, float) TWO_SINGLES(fmax, float) TWO_SINGLES(fmod, float)
TWO_SINGLES(ldexp, int) TWO_SINGLES(scalbn, int) TWO_SINGLES(frexp, int*)

EXPORT float fmaf(float x, float y, float z) {
  __asm__ volatile("%0 += sfmpy(%1, %2)" : "+r"(z) : "r"(x), "r"(y));
  return z;
}
// clang-format on

#define DEFINE_POWER(name, Type)                                                        \
  EXPORT Type name(Type base, int power) {                                              \
    Type result = 1;                                                                    \
    for (unsigned rest = power < 0 ? -(unsigned)power : power; rest != 0; rest >>= 1) { \
      if (rest % 2 != 0) result *= base;                                                \
      if (rest > 1) base *= base;                                                       \
    }                                                                                   \
    return power < 0 ? 1 / result : result;                                             \
  }

DEFINE_POWER(__powisf2, float)
DEFINE_POWER(__powidf2, double)

// C's Annex G: a complex number with an infinite part is infinite, whatever its other part.
static bool reduce_infinity(double* real, double* imaginary) {
  if (!is_infinite(*real) && !is_infinite(*imaginary)) return false;
  *real = copysign(is_infinite(*real), *real);
  *imaginary = copysign(is_infinite(*imaginary), *imaginary);
  return true;
}

static double zero_if_nan(double x) { return is_nan(x) ? copysign(0, x) : x; }

EXPORT double _Complex __muldc3(double a, double b, double c, double d) {
  const double real = a * c - b * d, imaginary = a * d + b * c;
  if (!is_nan(real) || !is_nan(imaginary)) return __builtin_complex(real, imaginary);
  const bool overflows = is_infinite(a * c) || is_infinite(b * d) || is_infinite(a * d) || is_infinite(b * c);
  const bool first_is_infinite = reduce_infinity(&a, &b), second_is_infinite = reduce_infinity(&c, &d);
  if (!first_is_infinite && !second_is_infinite && !overflows) return __builtin_complex(real, imaginary);
  a = zero_if_nan(a), b = zero_if_nan(b), c = zero_if_nan(c), d = zero_if_nan(d);
  return __builtin_complex(INFINITY * (a * c - b * d), INFINITY * (a * d + b * c));
}

EXPORT double _Complex __divdc3(double a, double b, double c, double d) {
  int power;
  frexp(fmax(fabs(c), fabs(d)), &power);
  c = ldexp(c, -power), d = ldexp(d, -power);
  const double norm = c * c + d * d;
  const double real = ldexp((a * c + b * d) / norm, -power), imaginary = ldexp((b * c - a * d) / norm, -power);
  if (!is_nan(real) || !is_nan(imaginary)) return __builtin_complex(real, imaginary);
  if (norm == 0) return __builtin_complex(copysign(INFINITY, c) * a, copysign(INFINITY, c) * b);
  double size = NAN;
  if (is_finite(c) && is_finite(d) && reduce_infinity(&a, &b)) {
    size = INFINITY;
  } else if (is_finite(a) && is_finite(b) && reduce_infinity(&c, &d)) {
    size = 0;
  }
  return __builtin_complex(size * (a * c + b * d), size * (b * c - a * d));
}

EXPORT float _Complex __mulsc3(float a, float b, float c, float d) { return (float _Complex)__muldc3(a, b, c, d); }
EXPORT float _Complex __divsc3(float a, float b, float c, float d) { return (float _Complex)__divdc3(a, b, c, d); }
