// clang's Hexagon back end takes the cycle counter for a constant, and reads it once.
volatile unsigned work, elapsed;

int main(void) {
  unsigned long long start = __builtin_readcyclecounter();
  work = 1;
  elapsed = __builtin_readcyclecounter() ^ (start << 1);
  return 0;
}
