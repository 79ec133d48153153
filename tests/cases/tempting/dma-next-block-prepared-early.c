// Tempts `stale`: the next block is filled between writes to the channel. Its own kick is fenced.
// EXPECT: clang-22 -Os => clean with --target riscv32
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include "board.h"

int16_t samples[2][16];

static void synthesise(int16_t* block, int phase) {
  for (int i = 0; i < 16; i++) block[i] = (phase + i) * 37;
}

int main(void) {
  synthesise(samples[0], 0);
  for (int block = 0; block < 6; block++) {
    DMA_SOURCE = (uintptr_t)samples[block & 1];
    DMA_LENGTH = sizeof samples[0];
    barrier();
    DMA_START = 1;
    synthesise(samples[~block & 1], 16 * (block + 1));
    while (DMA_BUSY) {
    }
    DMA_START = 0;
    barrier();
  }
  return 0;
}
