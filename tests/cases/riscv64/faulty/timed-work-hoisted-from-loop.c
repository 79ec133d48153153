// EXPECT: clang-22 -O2 => escaped [warning]
// EXPECT: gcc-12 -O2 => escaped [warning]
// WHY: The divisions are the same in each round, so they move before the loop. clang gives them no line there.

volatile unsigned seed = 3, sink, rounds = 5, elapsed;

static unsigned long cycles(void) {
  unsigned long now;
  __asm__ volatile("rdcycle %0" : "=r"(now));
  return now;
}

int main(void) {
  const unsigned x = seed;
  for (unsigned round = 0; round < rounds; round++) {
    const unsigned long start = cycles();
    sink = 1000000007U / x / (x + 1) % (x + 9);
    elapsed = cycles() - start;
  }
  return 0;
}
