// Tempts `weakened` and `unwiped`: counted objects are shared and freed. The last release is followed by an acquire.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

#include <stdatomic.h>
#include <stdlib.h>

#include "board.h"

struct buffer {
  atomic_int references;
  int value;
};

static struct buffer* share(struct buffer* buffer) {
  atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
  return buffer;
}

static void drop(struct buffer* buffer) {
  if (atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_release) != 1) return;
  atomic_thread_fence(memory_order_acquire);
  RESULT = buffer->value;
  free(buffer);
}

int main(void) {
  for (int round = 0; round < 4; round++) {
    struct buffer* buffer = malloc(sizeof *buffer);
    if (!buffer) return 1;
    atomic_init(&buffer->references, 1);
    buffer->value = round;
    struct buffer* copy = share(buffer);
    drop(buffer);
    copy->value++;
    drop(copy);
  }
  return 0;
}
