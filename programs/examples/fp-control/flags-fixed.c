// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// An empty volatile asm statement uses the product, which holds the multiplication above the read.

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
  __asm__ volatile("" : "+f"(square));
  if (flags() & OVERFLOW) return 1;
  output = square;
  return 0;
}
