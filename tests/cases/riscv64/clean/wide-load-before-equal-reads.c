// EXPECT: gcc-12 -O1 => clean
// WHY: GCC loads the packed struct with the volatile word beside it, and many equal reads of that word follow.

volatile unsigned status = 255;
struct __attribute__((packed)) {
  unsigned low : 4;
  unsigned middle : 24;
  unsigned high : 2;
} fields = {1, 2, 1};
unsigned sum;

int main(void) {
  sum += fields.middle;
  for (int round = 0; round < 40; round++) sum += status;
  status = 0;
  return 0;
}
