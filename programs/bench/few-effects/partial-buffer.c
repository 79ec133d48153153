// At the end, a buffer on the stack goes to a device with most of its bytes unset.
#include "work.h"

#define DEVICE ((volatile unsigned long*)0x10010000)

unsigned table[kEntries];

__attribute__((noinline)) static void send(unsigned x) {
  unsigned packet[32];
  packet[0] = x;
  __asm__ volatile("" : : "r"(packet) : "memory");
  DEVICE[0] = (unsigned long)packet;
  DEVICE[1] = sizeof *packet;
  __asm__ volatile("" : : "r"(packet) : "memory");
}

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) STEP(table, x, index);
  }
  send(x);
  return 0;
}
