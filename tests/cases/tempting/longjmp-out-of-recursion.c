// Tempts `abi` and the tracking of volatile locals: frames are left by `longjmp`, and others take their place.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include <setjmp.h>

#include "board.h"

jmp_buf recovery;

NOINLINE static int descend(int depth) {
  volatile int mark = depth;
  if (depth == 0) longjmp(recovery, 1);
  return depth < 0 ? 0 : descend(depth - 1) + mark;
}

NOINLINE static int sum(int depth) {
  volatile int low = depth, high = depth + 1;
  if (depth == 0) return 0;
  const int rest = sum(depth - 1) + low;
  return rest + high;
}

int main(void) {
  for (volatile int round = 0; round < 5; round++) {
    if (!setjmp(recovery)) descend(3 + round);
    RESULT = sum(round + 2);
  }
  return 0;
}
