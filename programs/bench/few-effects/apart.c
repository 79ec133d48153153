// The volatile object has a page to itself.
#include "work.h"

_Alignas(4096) volatile unsigned progress;
_Alignas(4096) unsigned table[1024];

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) STEP(table, x, index);
    progress = x;
  }
  return 0;
}
