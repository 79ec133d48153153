// Tempts `stale`: the descriptor leads to statistics whose stores may move. The device reads only what is fenced.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

struct driver {
  struct {
    uint8_t* data;
    uint32_t length;
    struct driver* owner;
  } descriptor;
  unsigned packets, bytes;
} driver;
uint8_t payload[16];

int main(void) {
  driver.descriptor.owner = &driver;
  DMA_SOURCE = (uintptr_t)&driver.descriptor;
  for (int length = 0; length < 10; length++) {
    payload[length] = length + 1;
    driver.descriptor.data = payload;
    driver.descriptor.length = length;
    run_dma();
    driver.packets++;
    driver.bytes += length;
    DMA_START = 0;
  }
  return 0;
}
