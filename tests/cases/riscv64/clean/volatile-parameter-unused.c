// EXPECT: gcc-12 -O2 => clean
// WHY: Passing an argument is no access to the parameter, so its store may go with the call.

volatile int out;

static int next(volatile int unused, int n) { return n + 1; }

int main(void) {
  out = next(3, out);
  return 0;
}
