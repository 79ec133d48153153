// Tempts `collapsed`: four kinds of delay get faster when optimised. None can be deleted.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

static void count_volatile(int turns) {
  for (volatile int i = 0; i < turns; i++) {
  }
}

static void count_around_barrier(int turns) {
  while (turns--) __asm__ volatile("");
}

static void count_in_assembly(int turns) { __asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(turns)); }

static void wait_for_timer(unsigned cycles) {
  const unsigned long start = MTIME;
  while (MTIME - start < cycles) {
  }
}

int main(void) {
  for (int bit = 0; bit < 3; bit++) {
    PINS = 1;
    count_volatile(100);
    PINS = 0;
    count_around_barrier(320);
    PINS = 1;
    count_in_assembly(300);
    PINS = 0;
    wait_for_timer(2000);
  }
  return 0;
}
