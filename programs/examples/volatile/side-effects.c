// OPTIONS: --model board.toml
// EXPECT: clang-22 -O2 => elided
// EXPECT: gcc-12 -O2 => elided
// Each read of FIFO takes the next word and a read of EVENTS clears it, but the pointers do not say so.
#include <stdint.h>

#define FIFO (*(uint32_t*)0x40000000)
#define EVENTS (*(uint32_t*)0x40000004)

uint32_t length;

int main(void) {
  uint32_t low = FIFO;
  uint32_t high = FIFO;
  length = high << 16 | low;
  uint32_t acknowledged = EVENTS;
  (void)acknowledged;
  return 0;
}
