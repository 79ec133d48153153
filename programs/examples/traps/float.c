// OPTIONS: --model core.toml
// EXPECT: clang-22 -O2 => speculated
// EXPECT: clang-22 -O2 -ftrapping-math => clean
// clang assumes that FP operations never trap, so the division is hoisted out of the loop and above its guard.

volatile double total = 1, divisor = 0, result;
volatile int rounds = 3, usable;

int main(void) {
  double a = total;
  double b = divisor;
  for (int i = rounds; i > 0; i--) {
    if (usable) result = a / b;
  }
  return 0;
}
