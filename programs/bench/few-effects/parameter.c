// GCC does not say where an optimised function keeps a volatile parameter.
#include "work.h"

unsigned table[kEntries];

__attribute__((noinline)) static unsigned run(volatile unsigned seed) {
  unsigned x = seed;
  for (unsigned index = 0; index < kSteps; index++) STEP(table, x, index);
  return x;
}

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) x = run(x);
  return x == 0;
}
