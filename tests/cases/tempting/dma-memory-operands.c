// Tempts `stale`: there is no "memory" clobber. Operands name exactly the bytes that the device reads and writes.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

struct block {
  uint32_t words[4];
};

static uint32_t encrypt(uint32_t seed) {
  struct block plain = {{seed, seed + 1, seed + 2, seed + 3}}, cipher = {{0}};
  __asm__ volatile("" : "+m"(cipher) : "m"(plain));
  DMA_SOURCE = (uintptr_t)&plain;
  DMA_TARGET = (uintptr_t)&cipher;
  DMA_START = 1;
  while (DMA_BUSY) {
  }
  __asm__ volatile("" : "+m"(cipher) : "m"(plain));
  return cipher.words[0] ^ cipher.words[3] ^ plain.words[1];
}

int main(void) {
  for (int round = 0; round < 3; round++) RESULT = encrypt(SENSOR + round);
  return 0;
}
