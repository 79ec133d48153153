// EXPECT: clang-22 -O2 => clean
// WHY: There are no atomic operations on bytes, so this one takes in whatever the linker put in the same word.

#include <stdatomic.h>

static atomic_flag lock = ATOMIC_FLAG_INIT;
static volatile unsigned char ready;
static volatile unsigned count;

int main(void) {
  while (atomic_flag_test_and_set(&lock)) {
  }
  count++;
  ready = 1;
  atomic_flag_clear(&lock);
  return 0;
}
