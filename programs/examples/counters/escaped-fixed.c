// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// Empty volatile asm statements tie the input and the result of the work to their places.
#include <stdint.h>

volatile int width = 640, height = 480;
uint64_t elapsed;
int blocks;

static inline uint64_t cycles(void) {
  uint64_t now;
  __asm__ volatile("csrr %0, mcycle" : "=r"(now));
  return now;
}

int main(void) {
  int w = width;
  int h = height;
  uint64_t start = cycles();
  __asm__ volatile("" : "+r"(w));
  int count = w * h / 7;
  __asm__ volatile("" : "+r"(count));
  elapsed = cycles() - start;
  blocks = count;
  return 0;
}
