// Tempts `weakened` and `stack-overflow`: threads hand over plain data, under a mutex, on stacks of their own.
// EXPECT: linux-gcc-12 -O2 => clean
// EXPECT: clang-22 -O2 --target=riscv64-linux-gnu => clean

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long turn, total;
atomic_int steps;
_Thread_local volatile int own_steps;

static void* take_turns(void* player) {
  for (int round = 0; round < 10; round++) {
    pthread_mutex_lock(&mutex);
    while (turn != (long)player) pthread_cond_wait(&changed, &mutex);
    total = 2 * total + turn;
    turn = !turn;
    steps++;
    own_steps++;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
  }
  return 0;
}

int main(void) {
  pthread_t threads[2];
  for (long player = 0; player < 2; player++) pthread_create(&threads[player], 0, take_turns, (void*)player);
  for (int player = 0; player < 2; player++) pthread_join(threads[player], 0);
  printf("%d %ld\n", steps, total);
  return 0;
}
