// The hottest plain members share a cache line with a volatile one.
#include "work.h"

_Alignas(64) struct {
  unsigned x;
  volatile unsigned progress;
  unsigned table[kEntries];
} state;

int main(void) {
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) STEP(state.table, state.x, index);
    state.progress = state.x;
    __asm__ volatile("" : : : "memory");
  }
  return 0;
}
