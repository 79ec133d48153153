// EXPECT: clang-22 -O2 => escaped [warning]
// EXPECT: gcc-12 -O2 => escaped [warning]
// The reads stay in order, but nothing ties the plain arithmetic to its place between them.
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
  int count = w * h / 7;
  elapsed = cycles() - start;
  blocks = count;
  return 0;
}
