// A delay counts cycles, four to an iteration.
// EXPECT: clang-22 -O2 => collapsed [warning]
// EXPECT: gcc-12 -O2 => collapsed [warning]

#include "../tempting/board.h"

static void delay(unsigned microseconds) {
  for (unsigned cycles = 0; cycles < microseconds * 48; cycles += 4) {
  }
}

int main(void) {
  PINS = 1;
  delay(100);
  PINS = 0;
  return 0;
}
