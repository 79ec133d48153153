// EXPECT: clang-22 -O2 => escaped [note]
// WHY: The sum is a constant, and all that is left to measure is its store.

volatile unsigned sink, elapsed;

static unsigned long cycles(void) {
  unsigned long now;
  __asm__ volatile("rdcycle %0" : "=r"(now));
  return now;
}

int main(void) {
  unsigned sum = 0;
  const unsigned long start = cycles();
  for (int index = 0; index < 10000; index++) sum += index;
  sink = sum;
  elapsed = cycles() - start;
  return 0;
}
