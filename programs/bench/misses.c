// Nearly every access misses the data cache: random updates of a table, then a chase through it.
#include <stdint.h>
#include <stdio.h>

enum { kWords = 1 << 18, kSteps = 30000000 };
static uint32_t table[kWords];

int main(void) {
  uint32_t noise = 1, at = 0;
  for (int step = 0; step < kSteps; step++) {
    noise = noise * 1664525u + 1013904223u;
    table[noise >> 14] += noise >> 3;
  }
  for (int step = 0; step < kSteps / 2; step++) at = (table[at] + step) % kWords;
  printf("%u\n", (unsigned)at);
}
