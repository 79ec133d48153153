// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: clang initialises it with plain stores, and GCC through a temporary.

struct config {
  int rate;
  short mode;
  char tag;
  long base;
};
volatile int output;

static int use(int rate) {
  volatile struct config config = {.rate = rate, .tag = 3};
  return config.rate + config.tag;
}

int main(void) {
  output = use(output);
  return 0;
}
