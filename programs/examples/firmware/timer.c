#include "hardware.h"

enum { PERIOD = 5000, TIMER_INTERRUPT = 0x80, INTERRUPTS_ON = 8 };

SHARED int tick;
uint32_t uptime;

__attribute__((interrupt("machine"), aligned(4))) static void on_timer(void) {
  MTIMECMP[0] = MTIME + PERIOD;
  uptime++;
  tick = 1;
}

void timer_start(void) {
  MTIMECMP[0] = MTIME + PERIOD;
  MTIMECMP[1] = 0;
  __asm__ volatile("csrw mtvec, %0" ::"r"(on_timer));
  __asm__ volatile("csrs mie, %0" ::"r"(TIMER_INTERRUPT));
  __asm__ volatile("csrs mstatus, %0" ::"r"(INTERRUPTS_ON) : "memory");
}
