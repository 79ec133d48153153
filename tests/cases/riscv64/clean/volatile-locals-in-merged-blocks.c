// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: The two arms become one, whose variables have no names and whose struct is split.

struct pair {
  int low, high;
};
volatile int input, output;
int sum;

static void step(void) {
  if (input) {
    volatile struct pair first = {.high = 0};
    first.low = 0;
    sum += first.low;
    volatile struct pair second = {.high = 0};
  } else {
    volatile struct pair first = {.high = 0};
    first.low = 0;
    sum += first.low;
    volatile struct pair second = {.high = 0};
  }
  volatile struct pair last = {.high = 0};
}

int main(void) {
  step();
  output = sum;
  return 0;
}
