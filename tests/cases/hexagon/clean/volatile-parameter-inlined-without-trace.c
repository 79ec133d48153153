// EXPECT: clang-22 -O2 => clean
// WHY: Every packet has a line of main's, so the debug info knows nothing of the inlined function or its parameter.

volatile unsigned seed, out;

static unsigned touch(unsigned a, volatile unsigned parameter) {
  (void)parameter;
  return a;
}

int main(void) {
  unsigned a = seed, sum = 1;
  sum += touch(a, -1);
  out = sum ^ a;
  return 0;
}
