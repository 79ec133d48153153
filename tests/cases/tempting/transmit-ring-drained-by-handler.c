// Tempts `unguarded`: a ring of plain bytes has no lock. Release and acquire on its indices order them.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

enum { SIZE = 8 };
static char ring[SIZE];
static unsigned head, tail;

HANDLER transmit(void) {
  rearm();
  const unsigned next = __atomic_load_n(&tail, __ATOMIC_RELAXED);
  if (next == __atomic_load_n(&head, __ATOMIC_ACQUIRE)) return;
  RESULT = ring[next % SIZE];
  __atomic_store_n(&tail, next + 1, __ATOMIC_RELEASE);
}

static void put(char byte) {
  const unsigned next = __atomic_load_n(&head, __ATOMIC_RELAXED);
  while (next - __atomic_load_n(&tail, __ATOMIC_ACQUIRE) == SIZE) {
  }
  ring[next % SIZE] = byte;
  __atomic_store_n(&head, next + 1, __ATOMIC_RELEASE);
}

int main(void) {
  start_timer(transmit);
  for (const char* text = "a line that is longer than the ring"; *text; text++) put(*text);
  stop_timer();
  return 0;
}
