// EXPECT: clang-22 -O2 => unit-disabled
// EXPECT: gcc-12 -O2 => unit-disabled
// The load of the constant is hoisted out of the loop, to where the FPU is still off.

#define FPU_ON() __asm__ volatile("csrs mstatus, %0" ::"r"(0x6000) : "memory")
#define FPU_OFF() __asm__ volatile("csrc mstatus, %0" ::"r"(0x6000) : "memory")

volatile double sample = 2, filtered;
volatile int rounds = 3;

static void filter(void) { filtered = sample * 0.3; }

int main(void) {
  FPU_OFF();
  for (int i = rounds; i > 0; i--) {
    FPU_ON();
    filter();
    FPU_OFF();
  }
  return 0;
}
