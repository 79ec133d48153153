// Tempts `weakened` and the exact comparison: a thread yields until another publishes plain data with a release.
// EXPECT: linux-gcc-12 -Os -msave-restore -flto => clean
// EXPECT: clang-22 -O2 --target=riscv64-linux-gnu => clean

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static int table[64];
static atomic_int is_filled;
volatile int result;

static void* fill(void* unused) {
  for (int i = 0; i < 64; i++) table[i] = i * i;
  atomic_store_explicit(&is_filled, 1, memory_order_release);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, fill, 0);
  while (!atomic_load_explicit(&is_filled, memory_order_acquire)) sched_yield();
  result = table[63];
  return pthread_join(thread, 0);
}
