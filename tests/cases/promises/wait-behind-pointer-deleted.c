// A loop waits for a handler to set a plain flag on the heap, or on the stack, and clang deletes the loop.
// EXPECT: clang-22 -O2 => diverged blame source
// EXPECT: clang-22 -O2 -DON_STACK => diverged blame source
// EXPECT: clang-22 -O2 -DQUALIFIER=volatile => clean

#include <stdlib.h>

#include "../tempting/board.h"

#ifndef QUALIFIER
#define QUALIFIER
#endif

struct transfer {
  QUALIFIER int done;
};
struct transfer* volatile active;

HANDLER on_timer(void) {
  rearm();
  active->done = 1;
}

int main(void) {
#ifdef ON_STACK
  struct transfer* transfer = &(struct transfer){0};
#else
  struct transfer* transfer = calloc(1, sizeof *transfer);
#endif
  active = transfer;
  start_timer(on_timer);
  while (!transfer->done) {
  }
  RESULT = 1;
  stop_timer();
  active = 0;
  return 0;
}
