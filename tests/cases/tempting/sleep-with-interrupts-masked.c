// Tempts `unguarded` and `diverged`: a plain word of events is polled. It is read only masked, and `wfi` still wakes.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

static unsigned events, ticks;

HANDLER tick(void) {
  rearm();
  events |= 1U << (ticks++ % 3);
}

static unsigned wait_for_events(void) {
  mask();
  while (!events) {
    __asm__ volatile("wfi");
    unmask();
    mask();
  }
  const unsigned taken = events;
  events = 0;
  unmask();
  return taken;
}

int main(void) {
  start_timer(tick);
  for (int round = 0; round < 10; round++) RESULT = wait_for_events();
  stop_timer();
  return 0;
}
