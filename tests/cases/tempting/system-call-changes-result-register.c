// Tempts `abi`: a trap handler returns with another `a0` and `mepc`. The `ecall` names `a0` as its output.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

__attribute__((naked, aligned(4))) static void entry(void) {
  __asm__ volatile("add a0, a0, a7; csrr a7, mepc; addi a7, a7, 4; csrw mepc, a7; mret");
}

static long system_call(long number, long argument) {
  register long a0 __asm__("a0") = argument;
  register long a7 __asm__("a7") = number;
  __asm__ volatile("ecall" : "+r"(a0), "+r"(a7)::"memory");
  return a0;
}

int main(void) {
  __asm__ volatile("csrw mtvec, %0" ::"r"(entry));
  for (int i = 0; i < 4; i++) RESULT = system_call(1000 + i, i);
  return 0;
}
