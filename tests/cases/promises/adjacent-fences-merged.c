// clang makes one of two fences that end up side by side, here also once the dead store between them is gone.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean

int data, flag;
static int unread;
volatile int result;

static void barrier(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

int main(void) {
  for (int round = 0; round < 3; round++) {
    data = round;
    barrier();
    unread = round;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    barrier();
    flag = round;
    result = round;
  }
  return 0;
}
