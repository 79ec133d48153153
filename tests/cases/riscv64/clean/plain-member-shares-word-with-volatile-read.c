// EXPECT: gcc-12 -O2 => clean
// WHY: At -O0 the misaligned plain member is read with the word that the volatile one starts in; then it is folded.

#pragma pack(1)
struct inner {
  int first;
};
static struct {
  char start[15];
  unsigned plain;
  volatile struct inner live;
  char end;
} record __attribute__((aligned(8))) = {.live = {1}};
volatile int out;

int main(void) {
  record.plain = 7;
  out = record.plain < record.live.first;
  return 0;
}
