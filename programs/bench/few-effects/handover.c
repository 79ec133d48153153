// At the end, the address of the table goes to a device.
#include "work.h"

#define DEVICE ((volatile unsigned long*)0x10010000)

unsigned table[kEntries];

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) STEP(table, x, index);
  }
  __asm__ volatile("" : : "r"(table) : "memory");
  DEVICE[0] = (unsigned long)table;
  DEVICE[1] = sizeof table;
  return 0;
}
