// Tempts `stale`: descriptors are copied whole, and their padding differs between builds. No device reads padding.
// EXPECT: clang-22 -Os => clean with --target riscv32
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

struct descriptor {
  uint8_t operation;
  void* data;
  uint16_t length;
} slot;
uint8_t payload[8] = {1, 2, 3};

NOINLINE static void soil_stack(void) {
  volatile uint8_t junk[96];
  for (int i = 0; i < 96; i++) junk[i] = 0xa0 + i;
}

static struct descriptor describe(int length) {
  struct descriptor made;
  made.operation = 1;
  made.data = payload;
  made.length = length;
  return made;
}

int main(void) {
  for (int length = 0; length < 2; length++) {
    soil_stack();
    slot = describe(length);
    struct descriptor local = describe(length + 1);
    DMA_SOURCE = (uintptr_t)&slot;
    run_dma();
    DMA_SOURCE = (uintptr_t)&local;
    run_dma();
  }
  return 0;
}
