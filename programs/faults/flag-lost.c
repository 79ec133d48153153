// Even with -ftrapping-math, GCC deletes a division whose result is unused, so its inexact flag is never raised.
volatile double one = 1, three = 3;
volatile unsigned long seen;

int main(void) {
  unsigned long flags;
  double a = one;
  double b = three;
  double unused = a / b;
  __asm__ volatile("csrr %0, fflags" : "=r"(flags) : : "memory");
  seen = flags;
  return 0;
}
