// Tempts `abi` and `stack-overflow`: a switch returns with other registers, on another stack. Each task gets its own
// back.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

struct context {
  uintptr_t return_address, stack_pointer, saved[12];
} scheduler, tasks[2];
_Alignas(16) uintptr_t stacks[2][200];
int current;

void switch_context(struct context* from, struct context* to);
__asm__(
    ".text\n.globl switch_context\n.type switch_context, @function\n"
    "switch_context: sd ra, 0(a0); sd sp, 8(a0)\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11\n sd s\\n, 16+8*\\n(a0); ld s\\n, 16+8*\\n(a1)\n.endr\n"
    "ld ra, 0(a1); ld sp, 8(a1); ret\n.size switch_context, .-switch_context");

static void count(void) {
  for (volatile int step = current * 100;; step++) {
    RESULT = step;
    switch_context(&tasks[current], &scheduler);
  }
}

int main(void) {
  for (int i = 0; i < 2; i++) tasks[i] = (struct context){(uintptr_t)count, (uintptr_t)(stacks[i] + 200)};
  for (int turn = 0; turn < 8; turn++) {
    current = turn & 1;
    switch_context(&scheduler, &tasks[current]);
  }
  return 0;
}
