// EXPECT: clang-22 -O2 => clean
// WHY: The store to cell shares a packet with the array's initialiser, so the debug info calls it the array's.

struct job {
  int id;
  volatile int state;
  volatile short result;
};
volatile int input;
static void step(int n) {
  struct job job = {n, 0, 1};
  if (input) {
    volatile int cell = 0;
  } else {
    volatile int cell = 0;
  }
  volatile int table[3] = {};
}
int main(void) {
  for (int n = 0; n < 2; n++) step(input);
}
