// Tempts `stack-overflow` and `value`: a task's stack is painted, and its far end is checked afterwards. The task fits.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include <string.h>

#include "board.h"

enum { PAINT = 0xa5, GUARD_BYTES = 32 };
_Alignas(16) uint8_t task_stack[1024];

__attribute__((naked, noinline)) static void run_task(void (*task)(void), void* top) {
  __asm__ volatile("addi a1, a1, -16; sd sp, 0(a1); sd ra, 8(a1); mv sp, a1; jalr a0; ld ra, 8(sp); ld sp, 0(sp); ret");
}

static void sample(void) {
  volatile uint32_t readings[16];
  for (int i = 0; i < 16; i++) readings[i] = SENSOR + i;
  RESULT = readings[7];
}

int main(void) {
  memset(task_stack, PAINT, sizeof task_stack);
  run_task(sample, task_stack + sizeof task_stack);
  for (int i = 0; i < GUARD_BYTES; i++) {
    if (READ_ONCE(task_stack[i]) != PAINT) return 1;
  }
  return 0;
}
