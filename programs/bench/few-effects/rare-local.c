// A function that is called for each step seldom comes to its volatile local, and then takes its address.
#include "work.h"

unsigned table[kEntries];

__attribute__((noinline)) static unsigned step(unsigned x, unsigned index) {
  STEP(table, x, index);
  if (index == 0) {
    volatile int delay = 0;
    __asm__ volatile("" : : "r"(&delay));
    while (delay < 3) delay++;
  }
  return x;
}

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) x = step(x, index);
  }
  return x == 0;
}
