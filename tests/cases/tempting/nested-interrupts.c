// Tempts `abi`: a handler unmasks and is itself interrupted. It saves `mepc` and `mstatus` first.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

#define SOFTWARE_INTERRUPT (*(volatile uint32_t*)0x2000000)

volatile int slow_runs, fast_runs;

HANDLER dispatch(void) {
  unsigned long cause, pc, status;
  __asm__ volatile("csrr %0, mcause; csrr %1, mepc; csrr %2, mstatus" : "=r"(cause), "=r"(pc), "=r"(status));
  if ((cause & 15) == 3) {
    SOFTWARE_INTERRUPT = 0;
    fast_runs++;
    return;
  }
  MTIMECMP = MTIME + 2000;
  unmask();
  SOFTWARE_INTERRUPT = 1;
  while (fast_runs == slow_runs) {
  }
  slow_runs++;
  mask();
  __asm__ volatile("csrw mepc, %0; csrw mstatus, %1" ::"r"(pc), "r"(status));
}

int main(void) {
  __asm__ volatile("csrsi mie, 8");
  start_timer(dispatch);
  while (slow_runs < 4) __asm__ volatile("wfi");
  stop_timer();
  return 0;
}
