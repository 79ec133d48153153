// EXPECT: clang-22 -O2 => elided blame source
// EXPECT: gcc-12 -O2 => elided blame source
// WHY: A cast removes volatile, which is undefined, so the lost write is the program's fault.

volatile int key;

static void unlock(int* to) {
  *to = 0x55;
  *to = 0xaa;
}

int main(void) {
  unlock((int*)&key);
  return 0;
}
