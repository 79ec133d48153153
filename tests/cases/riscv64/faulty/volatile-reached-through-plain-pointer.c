// EXPECT: clang-22 -O2 => elided [warning]
// EXPECT: gcc-12 -O2 => elided [warning]
// EXPECT: clang-22 -O2 => clean
// WHY: A cast removes volatile, which is undefined, so the lost write is the program's fault and only a warning.

volatile int key;

static void unlock(int* to) {
  *to = 0x55;
  *to = 0xaa;
}

int main(void) {
  unlock((int*)&key);
  return 0;
}
