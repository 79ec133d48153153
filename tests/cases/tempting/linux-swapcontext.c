// Tempts `abi` and `stack-overflow`: the C library switches to a static stack and back.
// EXPECT: linux-gcc-12 -O2 => clean
// EXPECT: clang-22 -O2 --target=riscv64-linux-gnu => clean

#include <ucontext.h>

static ucontext_t caller, generator;
static char generator_stack[32768];
volatile int produced;

static void generate(void) {
  for (volatile int value = 0; value < 3; value++) {
    produced = value;
    swapcontext(&generator, &caller);
  }
}

int main(void) {
  getcontext(&generator);
  generator.uc_stack = (stack_t){.ss_sp = generator_stack, .ss_size = sizeof generator_stack};
  generator.uc_link = &caller;
  makecontext(&generator, generate, 0);
  for (int turn = 0; turn < 4; turn++) swapcontext(&caller, &generator);
  return produced != 2;
}
