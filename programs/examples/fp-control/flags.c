// EXPECT: clang-22 -O2 => fp-moved
// EXPECT: gcc-12 -O2 => fp-moved
// The product is needed only after the test, so the multiplication sinks below the read of the flags.

enum { OVERFLOW = 4 };

volatile double gain = 1e300, output;

static inline unsigned long flags(void) {
  unsigned long value;
  __asm__ volatile("frflags %0" : "=r"(value)::"memory");
  return value;
}

int main(void) {
  double x = gain;
  double square = x * x;
  if (flags() & OVERFLOW) return 1;
  output = square;
  return 0;
}
