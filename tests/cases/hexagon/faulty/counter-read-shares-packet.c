// EXPECT: clang-22 -O2 => reordered [warning]
// EXPECT: clang-22 -O2 => clean
// WHY: The counter is read in the packet of the store before it, so neither comes first.

volatile unsigned started;

__attribute__((noinline)) unsigned start(volatile unsigned* flag, unsigned value) {
  *flag = value;
  return __builtin_readcyclecounter();
}

int main(void) {
  start(&started, 1);
  return 0;
}
