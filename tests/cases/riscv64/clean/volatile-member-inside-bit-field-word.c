// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: The reference reads a plain bit-field with a load that takes in its volatile neighbour, and the candidate folds
// it.

struct status {
  unsigned low : 21;
  volatile unsigned char level;
  signed high : 24;
};
static struct status status = {111, 2, 3};
volatile int v_out;

int main(void) {
  int low = status.low;
  int level = status.level;
  v_out = low + level;
  return 0;
}
