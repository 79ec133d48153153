// Even with -frounding-math, GCC sinks the division below the write that restores the rounding mode.
#define ROUND(mode) __asm__ volatile("csrwi frm, " #mode ::: "memory")

volatile double one = 1, three = 3, result;
volatile int wanted = 1;

int main(void) {
  double a = one;
  double b = three;
  ROUND(3);
  double third = a / b;
  ROUND(0);
  if (wanted) result = third;
  return 0;
}
