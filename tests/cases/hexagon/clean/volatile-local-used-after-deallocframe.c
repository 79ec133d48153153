// EXPECT: clang-22 -O2 => clean
// WHY: The parameter is stored in the packet that makes the frame, and read after the frame is popped.

volatile unsigned other, choice = 2;
unsigned plain[4];

__attribute__((noinline)) unsigned pick(unsigned a, unsigned b, volatile unsigned parameter) {
  unsigned x, y = parameter;
  parameter = 0;
  plain[y & 3] = b;
  if (a & 1) {
    if (b & 1) plain[a & 3] = a;
    x = other;
  } else {
    x = parameter;
  }
  return x + y;
}

int main(void) { return pick(choice, 1, 0) + pick(choice, 2, 0); }
