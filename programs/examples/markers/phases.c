// EXPECT: clang-22 -O2 => elided
// EXPECT: gcc-12 -O2 => elided
// The marker only informs the processor. To the compiler it computes a value, and two of the three are never used.

long token;

static inline long mark(long phase) {
  long result;
  __asm__(".insn r CUSTOM_0, 0, 0, %0, %1, x0" : "=r"(result) : "r"(phase));
  return result;
}

int main(void) {
  token = mark(1);
  token = mark(2);
  token = mark(3);
  return 0;
}
