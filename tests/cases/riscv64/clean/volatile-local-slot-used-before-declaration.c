// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: Until the volatile is declared, an inlined function's array has its slot, and the debug info does not say so.

volatile int output;

__attribute__((noinline)) static void keep(void* memory) { __asm__ volatile("" ::"r"(memory) : "memory"); }

static void fill(void) {
  int words[4] = {0, 0, 1, 1};
  keep(words);
}

int main(void) {
  for (int round = 0; round < 2; round++) {
    fill();
    output = 5;
    volatile long busy = 0;
    output = (int)busy;
  }
  return 0;
}
