// Tempts `unguarded`: a handler changes two plain words under a reader. The reader retries, between signal fences.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include <stdatomic.h>

#include "board.h"

atomic_uint sequence;
unsigned count, inverse = ~0U;

HANDLER tick(void) {
  rearm();
  inverse = ~++count;
  atomic_fetch_add_explicit(&sequence, 1, memory_order_release);
}

int main(void) {
  start_timer(tick);
  for (int round = 0; round < 300; round++) {
    unsigned before, both;
    do {
      before = atomic_load_explicit(&sequence, memory_order_relaxed);
      atomic_signal_fence(memory_order_seq_cst);
      both = count ^ inverse;
      atomic_signal_fence(memory_order_seq_cst);
    } while (before != atomic_load_explicit(&sequence, memory_order_relaxed));
    RESULT = both;
  }
  stop_timer();
  return 0;
}
