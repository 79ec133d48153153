// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: GCC gives two equal statics that are never written one address, and both volatile reads go there.

union cell {
  volatile long live;
  int cached;
};
static union cell first = {-1}, second = {-1};
volatile long v_out;

int main(void) {
  v_out = first.live;
  v_out = second.live;
  return 0;
}
