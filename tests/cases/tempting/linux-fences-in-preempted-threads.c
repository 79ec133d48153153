// Tempts `weakened`: each thread is preempted amid its fences, and has got further in one build than in the other.
// EXPECT: linux-gcc-12 -O2 => clean

#include <pthread.h>

int latest[2], sums[2];
volatile int progress;

static void* work(void* argument) {
  const long thread = (long)argument;
  for (int round = 0; round < 40; round++) {
    for (int step = 0; step < 200 * (round + 1); step++) {
      latest[thread] = step;
      if (step % 97 == 0) __atomic_thread_fence(__ATOMIC_SEQ_CST);
      sums[thread] += step;
    }
    progress = round;
  }
  return 0;
}

int main(void) {
  pthread_t threads[2];
  for (long thread = 0; thread < 2; thread++) pthread_create(&threads[thread], 0, work, (void*)thread);
  for (int thread = 0; thread < 2; thread++) pthread_join(threads[thread], 0);
  return 0;
}
