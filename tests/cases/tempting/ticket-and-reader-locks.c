// Tempts `weakened`: locks are taken back to back, so that their fences meet. Every ordering is kept.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include <stdatomic.h>

#include "board.h"

atomic_uint next_ticket, serving;
atomic_int readers;
atomic_flag busy = ATOMIC_FLAG_INIT;
int balance;

static void lock(void) {
  const unsigned ticket = atomic_fetch_add_explicit(&next_ticket, 1, memory_order_relaxed);
  while (atomic_load_explicit(&serving, memory_order_relaxed) != ticket) {
  }
  atomic_thread_fence(memory_order_acquire);
}

static void unlock(void) {
  atomic_thread_fence(memory_order_release);
  atomic_fetch_add_explicit(&serving, 1, memory_order_relaxed);
}

static int read_balance(void) {
  while (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire)) {
  }
  atomic_fetch_add(&readers, 1);
  atomic_flag_clear_explicit(&busy, memory_order_release);
  const int seen = balance;
  atomic_fetch_sub_explicit(&readers, 1, memory_order_release);
  return seen;
}

int main(void) {
  for (int round = 0; round < 4; round++) {
    lock();
    unlock();
    lock();
    balance += round;
    unlock();
    RESULT = read_balance();
  }
  return 0;
}
