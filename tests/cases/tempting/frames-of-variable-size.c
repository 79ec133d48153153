// Tempts `abi`: varargs, structs by value, narrow arguments, `alloca` and a realigned frame, all as the convention has
// them.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include <stdarg.h>
#include <string.h>

#include "board.h"

struct totals {
  long values[5];
};

NOINLINE long add_pairs(int pairs, ...) {
  va_list arguments;
  va_start(arguments, pairs);
  long sum = 0;
  while (pairs--) {
    sum += va_arg(arguments, long);
    sum += (long)va_arg(arguments, double);
  }
  va_end(arguments);
  return sum;
}

NOINLINE struct totals widen(unsigned char byte, signed char offset, unsigned short half, _Bool flag) {
  return (struct totals){{byte, offset, half, flag}};
}

NOINLINE int use_scratch(int size) {
  volatile char line[size];
  char* scratch = memset(__builtin_alloca(3 * size), 1, 3 * size);
  _Alignas(64) volatile int aligned = size;
  line[size - 1] = scratch[2];
  const int last = line[size - 1];
  return last + aligned;
}

int main(void) {
  RESULT = add_pairs(3, 1L, 2.0, 3L, 4.0, 5L, 6.0);
  const struct totals totals = widen(200, -3, 60000, 1);
  RESULT = totals.values[0] + totals.values[1] + totals.values[2];
  for (int size = 7; size < 30; size += 7) RESULT = use_scratch(size);
  return 0;
}
