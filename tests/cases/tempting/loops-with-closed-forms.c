// Tempts `collapsed`: counting loops between device writes become arithmetic. They are work, and their results are
// used.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

static unsigned divide(unsigned dividend, unsigned divisor) {
  unsigned quotient = 0;
  for (; dividend >= divisor; dividend -= divisor) quotient++;
  return quotient;
}

static unsigned count_slots(unsigned first, unsigned end) {
  unsigned slots = 0;
  for (unsigned slot = first; slot != end; slot++) slots++;
  return slots;
}

int main(void) {
  PINS = 1;
  RESULT = divide(48000, 96);
  const unsigned slots = count_slots(3, 400);
  PINS = 0;
  RESULT = slots;
  return 0;
}
