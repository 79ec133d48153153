// The address of a volatile local is taken, and the hot locals lie beside it.
#include "step.h"

__attribute__((noinline)) static void report(volatile unsigned* progress, unsigned x) { *progress = x; }

int main(void) {
  unsigned x = 1;
  volatile unsigned progress = 0;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) x = step(x, index);
    report(&progress, x);
  }
  return progress == 0;
}
