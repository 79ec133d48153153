// Tempts `stale`: a reply is made in the receive buffer, and not loaded again. The device is done by then.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

uint8_t packet[16];

int main(void) {
  for (int round = 0; round < 4; round++) {
    DMA_TARGET = (uintptr_t)packet;
    run_dma();
    const uint8_t command = packet[0];
    packet[1] = command + round;
    packet[2] = 0x55;
    while (SENSOR & 1) {
    }
    RESULT = packet[0] + packet[1] + packet[2];
  }
  return 0;
}
