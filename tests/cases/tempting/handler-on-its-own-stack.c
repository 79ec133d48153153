// Tempts `abi` and `stack-overflow`: a trap entry swaps `sp` with `mscratch`. It saves all that a call may change.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

_Alignas(16) char handler_stack[768];
volatile int ticks;

__attribute__((used)) void tick(void) {
  rearm();
  ticks++;
}

#define EACH_TEMPORARY ".irp n, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31\n"

__attribute__((naked, aligned(4))) static void entry(void) {
  __asm__ volatile("csrrw sp, mscratch, sp; addi sp, sp, -256");
  __asm__ volatile(EACH_TEMPORARY "sd x\\n, 8*\\n(sp)\n.endr");
  __asm__ volatile("call tick");
  __asm__ volatile(EACH_TEMPORARY "ld x\\n, 8*\\n(sp)\n.endr");
  __asm__ volatile("addi sp, sp, 256; csrrw sp, mscratch, sp; mret");
}

int main(void) {
  __asm__ volatile("csrw mscratch, %0" ::"r"(handler_stack + sizeof handler_stack));
  start_timer(entry);
  for (unsigned hash = 1; ticks < 6; hash = hash * 33 + 1) RESULT = hash;
  stop_timer();
  return 0;
}
