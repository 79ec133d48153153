// EXPECT: clang-22 -O2 => escaped [note]
// EXPECT: gcc-12 -O2 => escaped [note]
// WHY: Nothing uses the result of the work that is timed, so the two reads end up side by side.

#include <stdio.h>
static inline unsigned long cycles(void) {
  unsigned long c;
  __asm__ volatile("csrr %0, mcycle" : "=r"(c));
  return c;
}
volatile unsigned seed = 7;
static unsigned hash(unsigned x) {
  for (int i = 0; i < 200; i++) x = x * 2654435761u ^ x >> 13;
  return x;
}
int main(void) {
  unsigned x = seed;
  unsigned long start = cycles();
  x = hash(x);
  unsigned long end = cycles();
  printf("%lu cycles\n", end - start);
}
