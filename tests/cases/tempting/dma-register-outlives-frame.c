// Tempts `stale`: a register still points into a frame that other locals have taken over. The transfer ended before.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

static void send(uint32_t first) {
  uint32_t words[4] = {first, first + 1, first + 2, first + 3};
  DMA_SOURCE = (uintptr_t)words;
  run_dma();
}

static void set_lengths(uint32_t step) {
  uint32_t lengths[8];
  for (int i = 0; i < 8; i++) {
    lengths[i] = step * i;
    DMA_LENGTH = lengths[i];
  }
}

int main(void) {
  for (int round = 0; round < 4; round++) {
    send(round);
    set_lengths(round);
    DMA_LENGTH = 9;
  }
  return 0;
}
