// Tempts `weakened` and the replay of interrupts, which may break a reservation. The compare-and-swap then retries.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O2 => clean

#include <stdatomic.h>

#include "board.h"

struct node {
  struct node* next;
  int value;
} nodes[60];
_Atomic(struct node*) top;
atomic_int sum;

HANDLER collect(void) {
  for (struct node* node = atomic_exchange(&top, 0); node; node = node->next) sum += node->value;
  MTIMECMP = MTIME + 173;
}

int main(void) {
  start_timer(collect);
  for (int i = 0; i < 60; i++) {
    nodes[i].value = i;
    nodes[i].next = atomic_load(&top);
    while (!atomic_compare_exchange_weak(&top, &nodes[i].next, &nodes[i])) {
    }
  }
  while (atomic_load(&top)) {
  }
  stop_timer();
  return sum != 1770;
}
