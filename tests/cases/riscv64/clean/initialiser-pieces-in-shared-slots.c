// OPTIONS: --target riscv32
// EXPECT: clang-22 -O1 => clean
// The array's pieces come in another order and under the names of other locals, and the next store looks like one.
volatile int input;
static inline void inner(void) {
  int n = 0;
  for (int i = 0; i < 2; i++) {
    volatile int counter = n;
  }
  volatile int table[3] = {n, n};
  volatile int cell = 0;
}
static void outer(void) {
  if (input) {
    volatile int scratch[3] = {};
    inner();
  } else {
    volatile int scratch[3] = {};
    inner();
  }
}
int main(void) {
  for (int n = 0; n < 2; n++) {
    inner();
    outer();
  }
}
