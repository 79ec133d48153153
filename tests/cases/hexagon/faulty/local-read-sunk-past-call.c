// InstCombine sinks the read of a volatile local past a call. Its packet also restores a register, so it has no label.
// EXPECT: clang-22 -Oz => reordered

unsigned sum;
volatile unsigned seed = 4;
__attribute__((noinline)) void one(void) { volatile unsigned tick = 0; }
__attribute__((noinline)) void two(void) { volatile unsigned tick = 1; }
__attribute__((noinline)) unsigned f(unsigned a) {
  volatile unsigned local = a;
  unsigned y;
  if ((int)a < 1) {
    sum = sum * 33 + a + a;
    y = local;
    one();
  } else {
    sum = sum * 33 + a;
    y = local;
    two();
  }
  sum = (sum ^ a) * 33 + y;
  return a;
}
int main(void) {
  f(seed);
  return 0;
}
