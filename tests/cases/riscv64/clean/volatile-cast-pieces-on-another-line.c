// EXPECT: clang-22 -O2 => clean
// WHY: At -O0 the packed member is read in two bytes; optimised, in one load that has the line of its user.

struct __attribute__((packed)) record {
  volatile signed first : 25;
  signed plain : 8, more : 31;
  volatile unsigned last : 9;
};
static struct record record = {1, 2, 3, 4};
unsigned table[256], sum;

static void add(unsigned long value) {
  sum = table[(sum ^ value) & 255];
  sum = table[(sum ^ (value >> 8)) & 255];
}

int main(void) {
  add(record.first);
  add(record.last);
  return 0;
}
