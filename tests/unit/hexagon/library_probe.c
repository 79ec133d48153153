// Prints what the C library and the compiler's helpers give on seeded operands. It must print the same with our Hexagon
// runtime as with the host's glibc.

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next(void) {
  static uint64_t state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static uint64_t edge_bits(int exponent_bits, int fraction_bits) {
  const uint64_t top = (1u << exponent_bits) - 1, near = next() % 4, fraction = (UINT64_C(1) << fraction_bits) - 1;
  const uint64_t exponents[] = {0,       near,  top - near, top / 2 + near, top / 2 - near, top / 2 + next() % 60,
                                top / 4, next()};
  const uint64_t fractions[] = {0, 1, fraction, UINT64_C(1) << next() % fraction_bits, next(), next()};
  const uint64_t sign = next() % 2, exponent = exponents[next() % 8] & top;
  return (sign << exponent_bits | exponent) << fraction_bits | (fractions[next() % 6] & fraction);
}

static double edge_double(void) { return __builtin_bit_cast(double, edge_bits(11, 52)); }
static float edge_single(void) { return __builtin_bit_cast(float, (uint32_t)edge_bits(8, 23)); }

static volatile double a, b, c, result;
static volatile float x, y, single_result;

// Architectures differ in their NaNs, and in whether a result that rounds up to the smallest normal underflows.
static void show(const char* name, int flags, double value, double smallest) {
  if (fabs(value) == smallest) flags &= ~FE_UNDERFLOW;
  printf("%s %" PRIx64 " %d%d%d%d%d\n", name, isnan(value) ? 1 : __builtin_bit_cast(uint64_t, value),
         !!(flags & FE_INVALID), !!(flags & FE_DIVBYZERO), !!(flags & FE_OVERFLOW), !!(flags & FE_UNDERFLOW),
         !!(flags & FE_INEXACT));
}

#define SHOW(into, smallest, flags, expression) \
  (feclearexcept(FE_ALL_EXCEPT), into = (expression), show(#expression, fetestexcept(flags), into, smallest))
#define DOUBLE(expression) SHOW(result, DBL_MIN, FE_ALL_EXCEPT, expression)
#define SINGLE(expression) SHOW(single_result, FLT_MIN, FE_ALL_EXCEPT, expression)
#define VALUE(expression) SHOW(result, DBL_MIN, 0, expression)

static void probe_arithmetic(void) {
  static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  for (int round = 0; round < 2000; ++round) {
    a = edge_double(), b = edge_double(), c = round % 3 == 0 ? -a * b : edge_double(), x = edge_single(),
    y = edge_single();
    fesetround(modes[round % 4]);
    DOUBLE(a + b), DOUBLE(a * b), DOUBLE(a / b), DOUBLE(sqrt(a)), SINGLE(x / y), SINGLE(sqrtf(x));
    if (!isnan(c)) DOUBLE(fma(a, b, c));
    VALUE(floor(a)), VALUE(ceil(a)), VALUE(rint(a)), VALUE(nearbyint(a)), VALUE(fmod(a, b));
    VALUE(ldexp(a, round % 200 - 100));
  }
  fesetround(FE_TONEAREST);
}

static void probe_integers(void) {
  for (int round = 0; round < 500; ++round) {
    const int64_t bits = next(), divisor_bits = next();
    const int64_t n = bits >> next() % 64, d = divisor_bits >> next() % 64 | 2;
    const int32_t m = n, e = (int32_t)d == -1 ? 3 : d;
    printf("%" PRId64 " %" PRId64 " %" PRIu64 " %" PRIo64 " %d %d %u %#x\n", n / d, n % d, (uint64_t)n / d,
           (uint64_t)n % d, m / e, m % e, (uint32_t)m / e, (uint32_t)m % e);
  }
}

static void probe_formats(void) {
  for (int round = 0; round < 150; ++round) {
    const double value = round % 2 ? edge_double() : (int)(next() % 20000) / 16.0;
    const int digits = next() % 20;
    printf("%f|%.*e|%G|%#.*g|%+012.*f|%-14.3g|\n", value, digits, value, value, digits, value, digits % 3, value,
           value);
    if (isnormal(value)) printf("%a %.*A\n", value, digits, value);
  }
  char text[8];
  printf("%5d|%-5d|%05d|% d|%.3d|%.0d|%#o|%hhd|%hu|%zu|%5.2s|%-3c|%%|%*X\n", 1, 2, -3, 4, 5, 0, 8, 200, -1, sizeof text,
         "abc", 'd', -4, 255);
  printf("%d %s\n", snprintf(text, sizeof text, "%s", "much too long"), text);
}

static int by_value(const void* first, const void* second) { return *(const int*)first - *(const int*)second; }

static _Thread_local int local = 5, local_zero;
static jmp_buf escape;
static _Atomic short shared;

static void probe_others(void) {
  int* numbers = NULL;
  for (int count = 0; count < 100; ++count) {
    numbers = realloc(numbers, (count + 1) * sizeof *numbers);
    numbers[count] = next() % 1000;
  }
  qsort(numbers, 100, sizeof *numbers, by_value);
  memmove(numbers + 1, numbers, 40);
  for (int index = 0; index < 100; ++index)
    printf("%d ", *(int*)bsearch(numbers + index, numbers, 100, sizeof *numbers, by_value));
  free(numbers);

  char line[32] = " one,,two";
  for (char* word = strtok(strncat(line, " three", 3), " ,"); word != NULL; word = strtok(NULL, " ,")) puts(word);
  printf("%s %s %lld %llu\n", strstr("aab", "ab"), strrchr("a/b/c", '/'), strtoll(" -0x1F", NULL, 0),
         strtoull("99999999999999999999", NULL, 10));
  volatile double _Complex p = __builtin_complex(1.0, 2.0), q = __builtin_complex(3.0, -4.0);
  printf("%g %g %d\n", __real__(p / q), __imag__(p * q), isinf(__real__(p / (q - q))) != 0);
  if (setjmp(escape) == 0) longjmp(escape, 0);
  printf("%d %d\n", ++local + local_zero++, shared += 3);
}

static void say_goodbye(void) { puts("goodbye"); }

int main(int argc, char** argv) {
  atexit(say_goodbye);
  puts(argv[argc - 1]);
  probe_arithmetic();
  probe_integers();
  probe_formats();
  probe_others();
  return 3;
}
