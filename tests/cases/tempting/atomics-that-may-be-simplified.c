// Tempts `weakened`: an unused exchange may become a store, and a local atomic may go. No other code could tell.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

#include <stdatomic.h>

#include "board.h"

atomic_int state;
atomic_int total;

int main(void) {
  atomic_int local = 0;
  for (int round = 0; round < 4; round++) {
    atomic_exchange_explicit(&state, round, memory_order_relaxed);
    atomic_exchange_explicit(&state, round + 1, memory_order_release);
    atomic_fetch_and_explicit(&state, 0, memory_order_relaxed);
    atomic_fetch_add(&local, round);
    total += 3;
  }
  int expected = 12;
  atomic_compare_exchange_strong(&total, &expected, 9);
  RESULT = local;
  RESULT = total;
  return 0;
}
