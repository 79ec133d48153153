// EXPECT: clang-22 -O2 => fp-moved
// EXPECT: gcc-12 -O2 => fp-moved
// Both bounds are the same expression to the compiler, so it divides once, under the first mode.
#include <fenv.h>

volatile double numerator = 1, denominator = 3, lower, upper;

int main(void) {
  double a = numerator;
  double b = denominator;
  fesetround(FE_DOWNWARD);
  lower = a / b;
  fesetround(FE_UPWARD);
  upper = a / b;
  fesetround(FE_TONEAREST);
  return 0;
}
