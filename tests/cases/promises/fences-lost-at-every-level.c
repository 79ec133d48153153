// The reference lacks the fence of a release store, or of an acquire load, too. So only the source shows the fault.
// A function that is compiled for Ztso, in a program that is not, stands in for the faulty compiler.
// EXPECT: clang-22 -O2 -DFORM=1 => weakened blame compiler
// EXPECT: clang-22 -O2 -DFORM=2 => weakened blame compiler
// EXPECT: clang-22 -O2 -DFORM=2 -march=rv64gc_ztso => clean
// EXPECT: clang-22 -O2 -DFORM=3 => clean

#define WITHOUT_FENCES __attribute__((noinline, target("arch=+ztso")))

int flag;
_Atomic float total;
volatile int result;

#if FORM == 1
WITHOUT_FENCES void work(void) { __atomic_store_n(&flag, 1, __ATOMIC_RELEASE); }
#elif FORM == 2
WITHOUT_FENCES void work(void) { result = __atomic_load_n(&flag, __ATOMIC_ACQUIRE); }
#else
// The loop of compare-and-swaps starts with a load that needs no fence.
void work(void) {
  __c11_atomic_fetch_add(&total, 1.5F, __ATOMIC_SEQ_CST);
  result = __atomic_load_n(&flag, __ATOMIC_RELAXED);
}
#endif

int main(void) {
  work();
  return 0;
}
