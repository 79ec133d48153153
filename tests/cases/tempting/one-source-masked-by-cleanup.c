// Tempts `unguarded`: only the timer's bit of `mie` is cleared, and a cleanup sets it on each path. Both have clobbers.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

unsigned credits;

HANDLER tick(void) {
  rearm();
  credits += 2;
}

static unsigned long disable(unsigned long sources) {
  __asm__ volatile("csrc mie, %0" ::"r"(sources) : "memory");
  return sources;
}

static void enable(const unsigned long* sources) { __asm__ volatile("csrs mie, %0" ::"r"(*sources) : "memory"); }

static int spend(unsigned cost) {
  __attribute__((cleanup(enable))) const unsigned long sources = disable(0x80);
  if (credits < cost) return 0;
  credits -= cost;
  return 1;
}

int main(void) {
  start_timer(tick);
  for (int sent = 0; sent < 6; sent += spend(3)) RESULT = sent;
  stop_timer();
  return 0;
}
