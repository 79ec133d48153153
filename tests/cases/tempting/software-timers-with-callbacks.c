// Tempts `unguarded` and `abi`: a handler walks a sorted list and calls through pointers. The list changes only masked.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

struct timer {
  struct timer* next;
  unsigned due;
  void (*expire)(struct timer*);
} timers[3], *pending;
unsigned now;
volatile int expired;

static void schedule(struct timer* timer, unsigned delay) {
  const unsigned long status = save_and_mask();
  timer->due = now + delay;
  struct timer** link = &pending;
  while (*link && (*link)->due <= timer->due) link = &(*link)->next;
  timer->next = *link;
  *link = timer;
  restore_mask(status);
}

static void blink(struct timer* timer) {
  PINS ^= 1U << (timer - timers);
  expired++;
  schedule(timer, 2 + (timer - timers));
}

HANDLER tick(void) {
  for (now++; pending && pending->due <= now;) {
    struct timer* first = pending;
    pending = first->next;
    first->expire(first);
  }
  rearm();
}

int main(void) {
  start_timer(tick);
  for (int i = 0; i < 3; i++) {
    timers[i].expire = blink;
    schedule(&timers[i], i + 1);
  }
  while (expired < 12) __asm__ volatile("wfi");
  stop_timer();
  return 0;
}
