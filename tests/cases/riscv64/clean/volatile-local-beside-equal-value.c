// EXPECT: clang-22 -O2 => clean
// WHY: The cast makes all of the function's accesses count, and a plain read just before one of the total has its
// value.

#include <stdarg.h>

volatile int out;

static int sum(int count, ...) {
  va_list terms;
  va_start(terms, count);
  volatile int total = 0;
  while (count--) total += va_arg(terms, int);
  va_end(terms);
  *(volatile int*)&count = 0;
  return total;
}

int main(void) {
  out = sum(3, 1, 2, 3);
  return 0;
}
