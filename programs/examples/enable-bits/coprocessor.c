// OPTIONS: --model coprocessor.toml
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => unit-disabled
// The instruction looks pure, so GCC hoists it out of the loop and above the write that enables the coprocessor.

#define COPROCESSOR_ON() __asm__ volatile("csrsi 0x7c0, 1" ::: "memory")
#define COPROCESSOR_OFF() __asm__ volatile("csrci 0x7c0, 1" ::: "memory")

volatile long seed = 5, key;
volatile int rounds = 3;

int main(void) {
  long input = seed;
  for (int i = rounds; i > 0; i--) {
    long output;
    COPROCESSOR_ON();
    __asm__(".insn r CUSTOM_0, 0, 0, %0, %1, x0" : "=r"(output) : "r"(input));
    key = output;
    COPROCESSOR_OFF();
  }
  return 0;
}
