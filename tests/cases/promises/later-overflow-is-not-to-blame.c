// A wrong shift stands in for a miscompilation. The overflow comes after the wrong value, so it does not explain it.
// EXPECT: clang-22 -O2 => value blame unknown with --ref-flags=-DREF

volatile unsigned input = 0x80000000, output;
volatile int largest = 0x7fffffff;

int main(void) {
#ifdef REF
  output = input >> 4;
#else
  output = (int)input >> 4;
#endif
  output = 1;
  const int wraps = largest + 1;
  (void)wraps;
  return 0;
}
