// Each round lies between two reads of the cycle counter.
#include "work.h"

unsigned table[kEntries];
unsigned long elapsed;

static inline unsigned long cycles(void) {
  unsigned long now;
  __asm__ volatile("csrr %0, mcycle" : "=r"(now) : : "memory");
  return now;
}

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    const unsigned long start = cycles();
    for (unsigned index = 0; index < kSteps; index++) STEP(table, x, index);
    elapsed += cycles() - start;
  }
  return 0;
}
