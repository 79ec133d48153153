// EXPECT: clang-22 -O2 => clean
// WHY: A plain array takes over the volatile's slot and gets the same value, just before the next call's true write.

static void step(void) {
  {
    volatile int busy = 1;
    (void)busy;
  }
  {
    int words[4] = {1, 2, 3, 4};
    __asm__ volatile("" ::"r"(words) : "memory");
  }
}

int main(void) {
  step();
  step();
  return 0;
}
