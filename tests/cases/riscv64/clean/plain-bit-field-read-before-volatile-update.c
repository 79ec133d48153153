// EXPECT: gcc-12 -Os -fno-tree-loop-im => clean
// WHY: The plain field is read with a narrower load, and the wide one after it is already the volatile field's.

struct __attribute__((packed)) {
  volatile unsigned long mode : 2;
  unsigned long address : 31;
  volatile unsigned char tag;
  unsigned char plain : 4;
  volatile unsigned count : 8;
  volatile unsigned state : 4;
  unsigned char spare : 7;
} entry = {1};
unsigned sum;
volatile int done;

int main(void) {
  for (int round = 0; round < 3; round++) {
    sum += entry.plain;
    entry.count += 1;
    sum += entry.state;
    entry.spare = sum;
    entry.state = 0;
    done = round;
  }
  return 0;
}
