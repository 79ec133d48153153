// Tempts `stack-overflow` and `abi`: a deep call runs on a block of the heap. It fits, and `sp` is put back.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include <stdlib.h>

#include "board.h"

enum { STACK_BYTES = 4096 };

__attribute__((naked, noinline)) static int call_on(int argument, int (*function)(int), void* top) {
  __asm__ volatile(
      "addi a2, a2, -16; sd sp, 0(a2); sd ra, 8(a2); mv sp, a2\n"
      "jalr a1\n"
      "ld ra, 8(sp); ld sp, 0(sp); ret");
}

static int walk(int depth) {
  volatile int here = depth;
  if (depth == 0) return 0;
  const int below = walk(depth - 1);
  return below + here;
}

int main(void) {
  for (int depth = 10; depth < 40; depth += 10) {
    char* stack = aligned_alloc(16, STACK_BYTES);
    if (!stack) return 1;
    RESULT = call_on(depth, walk, stack + STACK_BYTES);
    free(stack);
  }
  return 0;
}
