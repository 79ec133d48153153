// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: Unoptimised GCC loads the plain member with the doubleword around it, which holds the volatile one too.

struct record {
  long first;
  volatile unsigned char ready;
  int count;
};
static struct record record = {1, 2, 3};
volatile long v_out;

int main(void) {
  v_out = record.ready;
  v_out = record.count;
  return 0;
}
