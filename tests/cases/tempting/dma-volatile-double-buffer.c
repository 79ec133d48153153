// Tempts `stale`: no barrier comes before the kick. None is needed, since the buffers are volatile.
// EXPECT: clang-22 -Os => clean with --target riscv32
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

volatile uint8_t buffers[2][32];
unsigned bytes_sent;

int main(void) {
  for (int frame = 0; frame < 6; frame++) {
    for (int i = 0; i < 32; i++) buffers[frame & 1][i] = frame * i;
    DMA_SOURCE = (uintptr_t)buffers[frame & 1];
    DMA_LENGTH = 32;
    bytes_sent += 32;
    DMA_START = 1;
    PINS ^= 1;
    while (DMA_BUSY) {
    }
  }
  return bytes_sent != 192;
}
