// A function that is called for each step seldom comes to its volatile local.
#include "work.h"

unsigned table[kEntries];

__attribute__((noinline)) static unsigned step(unsigned x, unsigned index) {
  STEP(table, x, index);
  if (index == 0) {
    for (volatile int delay = 0; delay < 3; delay++) continue;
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
