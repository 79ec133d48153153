// EXPECT: clang-22 -O2 => speculated
// `[static 1]` promises that the pointer is valid, so the load goes above its guard.

volatile int present, result;
int* volatile table;

__attribute__((noinline)) int first(int valid, const int values[static 1]) { return valid ? values[0] : 0; }

int main(void) {
  int valid = present;
  result = first(valid, table);
  return 0;
}
