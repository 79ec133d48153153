// A handler changes a plain variable that the loop no longer reads. That is explained, though a write is lost first.
// EXPECT: clang-22 -O2 => elided+diverged

#include "../promises/timer.h"

int mode;
volatile int key, output;

HANDLER on_timer(void) {
  rearm();
  mode = 1;
}

int main(void) {
  *(int*)&key = 0x55;
  *(int*)&key = 0xaa;
  start_timer(on_timer);
  for (int round = 0; round < 20000; round++) output = mode;
  stop_timer();
  return 0;
}
