// clang 22, Hexagon: the software pipeliner moves an iteration's volatile read below that iteration's volatile store.
volatile int input;
volatile short strobe;

__attribute__((noinline)) unsigned sample(unsigned sum, int times) {
  if (times & 1) {
    for (int i = 0; i < times; i++) {
      sum += input;
      strobe = 0;
    }
  }
  return sum + times;
}

int main(void) {
  for (int times = 2; times < 5; times++) sample(1, times);
  return 0;
}
