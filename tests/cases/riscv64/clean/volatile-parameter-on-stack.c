// EXPECT: clang-22 -O2 => clean
// WHY: At -O0 the prologue reads an argument that came on the stack and leaves it there; inlined, it is written
// instead.

volatile int out;

static int add(long a, long b, long c, long d, long e, long f, long g, long h, volatile long last) {
  last += a;
  return last + b + c + d + e + f + g + h;
}

int main(void) {
  for (int i = 0; i < 2 + (out & 1); i++) out = add(i, 2, 3, 4, 5, 6, 7, 8, 9);
  return 0;
}
