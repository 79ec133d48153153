// Tempts `reordered` and the replay of interrupts: a count is read in halves, until the high one has not changed.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

volatile uint32_t high, low = 0xfffffffc;

HANDLER tick(void) {
  rearm();
  if (++low == 0) high++;
}

static uint64_t uptime(void) {
  uint32_t upper, lower;
  do {
    upper = high;
    lower = low;
  } while (upper != high);
  return (uint64_t)upper << 32 | lower;
}

int main(void) {
  start_timer(tick);
  while (uptime() < 0x100000004) PINS ^= 1;
  stop_timer();
  return 0;
}
