// OPTIONS: --model board.toml
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// Volatile accesses keep their number, order and width. The plain store to `length` may still move.
#include <stdint.h>

#define FIFO (*(volatile uint32_t*)0x40000000)
#define EVENTS (*(volatile uint32_t*)0x40000004)

uint32_t length;

int main(void) {
  uint32_t low = FIFO;
  uint32_t high = FIFO;
  length = high << 16 | low;
  uint32_t acknowledged = EVENTS;
  (void)acknowledged;
  return 0;
}
