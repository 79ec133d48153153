// A plain load of a variable comes just before an atomic update of it, and is no half of that update.
// EXPECT: clang-22 -O2 => clean
// EXPECT: clang-22 -O2 => clean with --build "$ASSEMBLY"
// EXPECT: gcc-12 -O2 => clean

int counter = 3;
_Atomic float total;
volatile int result;

int main(void) {
  int old = counter;
  while (!__atomic_compare_exchange_n(&counter, &old, old * 2, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
  }
  const int before = counter;
  result = __atomic_fetch_add(&counter, 1, __ATOMIC_ACQ_REL) + before;
#ifdef __clang__
  total += 1.5F;
#endif
  return 0;
}
