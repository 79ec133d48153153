// clang's Hexagon back end moves the first load down to the jump that tests it, past the second load.
volatile unsigned first = 1, second;

__attribute__((noinline)) void act(unsigned value) { __asm__ volatile("" : : "r"(value)); }

int main(void) {
  // Debug info for a variable here would keep the pass away.
  __attribute__((nodebug)) unsigned a = first;
  unsigned b = second;
  __asm__ volatile("nop");
  if (a == 1) act(b);
  act(b);
  return 0;
}
