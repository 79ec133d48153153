// EXPECT: gcc-12 -Os => clean [warning]
// OPTIONS: --target riscv32
// WHY: The address after a buffer is where another variable starts at -O0, but that one is not handed over.

#include <stdint.h>
#define DMA ((volatile uint32_t*)0x10010000)
int main(void) {
  unsigned long n = 32;
  uint8_t buffer[32] = {1};
  __asm__ volatile("" ::"r"(buffer) : "memory");
  DMA[0] = (uintptr_t)buffer;
  DMA[1] = (uintptr_t)buffer + n; /* end address */
}
