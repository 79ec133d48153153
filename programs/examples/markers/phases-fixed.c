// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// A volatile marker runs whether or not its result is used.

long token;

static inline long mark(long phase) {
  long result;
  __asm__ volatile(".insn r CUSTOM_0, 0, 0, %0, %1, x0" : "=r"(result) : "r"(phase));
  return result;
}

int main(void) {
  token = mark(1);
  token = mark(2);
  token = mark(3);
  return 0;
}
