// EXPECT: clang-22 -O2 => clean
// A plain pointer promises nothing, so the load stays behind its guard.

volatile int present, result;
int* volatile table;

__attribute__((noinline)) int first(int valid, const int* values) { return valid ? values[0] : 0; }

int main(void) {
  int valid = present;
  result = first(valid, table);
  return 0;
}
