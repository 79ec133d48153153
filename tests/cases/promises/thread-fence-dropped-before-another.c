// The first of two fences is dropped or weakened. The second does not order the plain accesses before it.
// EXPECT: clang-22 -O2 => weakened with --build "$ASSEMBLY | sed '0,/^.fence/{/^.fence/d}'"
// EXPECT: clang-22 -O2 => weakened with --build "$ASSEMBLY | sed '0,/^.fence/s/rw,.rw/r,r/'"
// EXPECT: clang-22 -O2 => clean with --build "$ASSEMBLY"
// EXPECT: gcc-12 -O2 => clean

int data, flag;
volatile int result;

__attribute__((noinline)) void publish(int value) {
  data = value;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  flag = 1;
}

int main(void) {
  publish(7);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  result = 1;
  return 0;
}
