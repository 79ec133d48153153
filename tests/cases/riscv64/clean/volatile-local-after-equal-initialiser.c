// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: A plain initialiser looks like the first volatile's, which then looks like the second's.

struct job {
  int id;
  volatile int state;
  volatile short result;
};
struct pair {
  int low, high;
};
volatile int input, output;

__attribute__((noinline)) static void keep(void* memory) { __asm__ volatile("" ::"r"(memory) : "memory"); }

int main(void) {
  for (int round = 0; round < 2; round++) {
    struct job job = {.state = input + round};
    keep(&job);
    volatile struct pair first = {.high = 0};
    volatile struct pair second = {.high = 1};
    volatile int table[3] = {1, 0};
    output = table[0] + second.low + first.low;
  }
  return 0;
}
