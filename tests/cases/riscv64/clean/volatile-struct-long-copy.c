// EXPECT: gcc-12 -O3 => clean
// WHY: The copy has more pieces than a look ahead holds, and the builds cut it up differently.

struct frame {
  unsigned char pixels[16384];
};
volatile struct frame front __attribute__((aligned(8))), back __attribute__((aligned(8)));

int main(void) {
  front = back;
  return 0;
}
