// EXPECT: clang-22 -O2 => elided
// EXPECT: gcc-12 -O2 => elided
// An asm statement that is not volatile is a pure function of its inputs, so the second read reuses the first.
#include <stdint.h>

volatile uint32_t work;
uint64_t started, elapsed;

static inline uint64_t cycles(void) {
  uint64_t now;
  __asm__("csrr %0, mcycle" : "=r"(now));
  return now;
}

int main(void) {
  uint64_t start = started = cycles();
  work = 1;
  elapsed = cycles() - start;
  return 0;
}
