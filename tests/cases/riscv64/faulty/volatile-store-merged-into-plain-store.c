// EXPECT: clang-22 -O2 => elided
// WHY: Dead store elimination folds a volatile byte store into the plain store of the word around it.

union {
  unsigned short word;
  volatile unsigned char low;
} latch;
volatile int other;

int main(void) {
  latch.word = 0;
  other = 5;
  latch.low = 1;
  return 0;
}
