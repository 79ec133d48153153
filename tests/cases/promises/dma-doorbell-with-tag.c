// Each transfer is started with another tag, and only the last of the stores to its buffer is made.
// EXPECT: clang-22 -O2 => stale [warning]
// EXPECT: gcc-12 -O2 => stale [warning]

#include "../tempting/board.h"

uint8_t sample[1];

int main(void) {
  DMA_SOURCE = (uintptr_t)sample;
  for (int tag = 1; tag < 5; tag++) {
    sample[0] = tag;
    DMA_START = tag;
    while (DMA_BUSY) {
    }
  }
  return 0;
}
