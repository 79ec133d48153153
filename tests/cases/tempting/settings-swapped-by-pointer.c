// Tempts `unguarded`: a handler reads plain settings with no lock. Each copy is complete before a release publishes it.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

struct settings {
  unsigned duty, period;
} copies[2], *active = copies;

HANDLER tick(void) {
  rearm();
  const struct settings* settings = __atomic_load_n(&active, __ATOMIC_ACQUIRE);
  PINS = settings->period - settings->duty;
}

int main(void) {
  start_timer(tick);
  for (unsigned step = 1; step < 100; step++) {
    copies[step & 1] = (struct settings){step, 3 * step};
    __atomic_store_n(&active, &copies[step & 1], __ATOMIC_RELEASE);
    barrier();
  }
  stop_timer();
  return 0;
}
