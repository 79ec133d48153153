// OPTIONS: --model core.toml
// EXPECT: clang-22 -O2 => clean
// The division is still hoisted, but bit 3 of the CSR has switched its trap off.

volatile double total = 1, divisor = 0, result;
volatile int rounds = 3, usable;

int main(void) {
  __asm__ volatile("csrci 0x800, 8" ::: "memory");
  double a = total;
  double b = divisor;
  for (int i = rounds; i > 0; i--) {
    if (usable) result = a / b;
  }
  __asm__ volatile("csrsi 0x800, 8" ::: "memory");
  return 0;
}
