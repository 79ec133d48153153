// Tempts `weakened`: fences merge, and accesses to data that nothing else can reach move past them.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include <stdatomic.h>
#include <stdlib.h>

#include "board.h"

static int calls;
int published;

static void full_fence(void) { atomic_thread_fence(memory_order_seq_cst); }

int main(void) {
  const unsigned size = SENSOR + 4;
  int* history = calloc(size, sizeof *history);
  if (!history) return 1;
  for (unsigned round = 0; round < size; round++) {
    full_fence();
    history[round] = round + 1;
    calls++;
    full_fence();
    full_fence();
    published = history[round / 2];
    atomic_thread_fence(memory_order_release);
    full_fence();
    RESULT = calls;
  }
  free(history);
  return 0;
}
