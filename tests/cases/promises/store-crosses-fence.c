// The fence is moved down past a store. Then it is deleted, beside an atomic access that may be dropped.
// EXPECT: clang-22 -O2 => weakened [warning] with --build "$ASSEMBLY | sed '/^.fence/{h;d};/^.sw/{G;x;s/.*//;x}'"
// EXPECT: clang-22 -O2 => weakened with --build "$ASSEMBLY -DLOCAL | sed /^.fence/d" --ref-flags=-DLOCAL
// EXPECT: clang-22 -O2 => clean with --build "$ASSEMBLY"

int data, flag;
volatile int result;

int main(void) {
  data = 7;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  flag = 1;
#ifdef LOCAL
  int local = 0;
  __atomic_store_n(&local, 1, __ATOMIC_RELAXED);
#endif
  result = 1;
  return 0;
}
