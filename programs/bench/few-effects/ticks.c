// A timer interrupts the work now and then.
#include "work.h"

#define MTIME (*(volatile unsigned long*)0x0200bff8)
#define MTIMECMP (*(volatile unsigned long*)0x02004000)

enum { kPeriod = 20000000, kTimerInterrupt = 0x80, kInterruptsOn = 8 };

volatile unsigned ticks, progress;
unsigned table[kEntries];

__attribute__((interrupt("machine"), aligned(4))) static void onTimer(void) {
  MTIMECMP = MTIME + kPeriod;
  ticks++;
}

int main(void) {
  MTIMECMP = MTIME + kPeriod;
  __asm__ volatile("csrw mtvec, %0" : : "r"(onTimer));
  __asm__ volatile("csrs mie, %0" : : "r"(kTimerInterrupt));
  __asm__ volatile("csrs mstatus, %0" : : "r"(kInterruptsOn) : "memory");
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) STEP(table, x, index);
    progress = x;
  }
  return 0;
}
