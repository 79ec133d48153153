// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// A volatile operand and a volatile result hold each division between its two writes of the mode.
#include <fenv.h>

volatile double numerator = 1, denominator = 3, lower, upper;

int main(void) {
  double b = denominator;
  fesetround(FE_DOWNWARD);
  lower = numerator / b;
  fesetround(FE_UPWARD);
  upper = numerator / b;
  fesetround(FE_TONEAREST);
  return 0;
}
