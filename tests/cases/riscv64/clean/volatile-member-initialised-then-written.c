// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: An initialiser is no access to the volatile members, though it may store what a later access does.

struct job {
  int id;
  volatile int state;
  volatile short result;
};
volatile int input = 1, output;

__attribute__((noinline)) static void keep(void* memory) { __asm__ volatile("" ::"r"(memory) : "memory"); }

__attribute__((noinline)) static void step(int mode) {
  for (int round = 0; round < 2; round++) {
    output = input;
    struct job job = {0};
    if (mode) {
      int plain = 0;
      keep(&plain);
      job.state = 0;
    } else {
      output = job.result;
    }
  }
}

int main(void) {
  step(input);
  step(!input);
  return 0;
}
