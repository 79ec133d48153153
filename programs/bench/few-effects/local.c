// A volatile local lies among the hot ones, and their function makes a call for each step.
#include "work.h"

unsigned table[kEntries];

__attribute__((noinline)) static unsigned step(unsigned x, unsigned index) {
  STEP(table, x, index);
  return x;
}

int main(void) {
  unsigned x = 1;
  volatile unsigned progress = 0;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) x = step(x, index);
    progress = x;
  }
  return progress == 0;
}
