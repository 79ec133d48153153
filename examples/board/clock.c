#include <stdio.h>

#define CLOCK_CONTROL (*(volatile unsigned*)0x40021000)
enum { OSCILLATOR_ON = 1 << 16, OSCILLATOR_READY = 1 << 17 };

int main(void) {
  CLOCK_CONTROL |= OSCILLATOR_ON;
  while (!(CLOCK_CONTROL & OSCILLATOR_READY)) continue;
  puts("the clock runs");
  return 0;
}
