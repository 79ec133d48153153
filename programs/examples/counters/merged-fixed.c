// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// With `volatile`, both reads stay, and stay in their places.
#include <stdint.h>

volatile uint32_t work;
uint64_t started, elapsed;

static inline uint64_t cycles(void) {
  uint64_t now;
  __asm__ volatile("csrr %0, mcycle" : "=r"(now));
  return now;
}

int main(void) {
  uint64_t start = started = cycles();
  work = 1;
  elapsed = cycles() - start;
  return 0;
}
