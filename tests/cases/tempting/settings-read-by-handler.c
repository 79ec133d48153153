// Tempts `unguarded`: plain data is shared with no mask. It is written before the timer starts, or read after it stops.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

struct {
  unsigned period, gain;
} settings;
unsigned total;
volatile unsigned ticks;

HANDLER tick(void) {
  MTIMECMP = MTIME + settings.period;
  total += settings.gain;
  ticks++;
}

int main(void) {
  settings.period = 300;
  settings.gain = 3;
  start_timer(tick);
  while (ticks < 10) {
    RESULT = settings.gain;
    __asm__ volatile("wfi");
  }
  stop_timer();
  RESULT = total;
  return 0;
}
