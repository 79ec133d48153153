// Tempts `abi`: two threads are inside one function, which leaves through the millicode that restores its registers.
// EXPECT: linux-gcc-12 -Os -msave-restore => clean

#include <pthread.h>
#include <sched.h>

volatile int steps;

static void* work(void* argument) {
  for (int round = 0; round < 3; round++) {
    steps++;
    sched_yield();
  }
  return argument;
}

int main(void) {
  pthread_t threads[2];
  for (int index = 0; index < 2; index++) pthread_create(&threads[index], 0, work, 0);
  for (int index = 0; index < 2; index++) pthread_join(threads[index], 0);
  return 0;
}
