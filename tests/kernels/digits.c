/* Stresses division of shrinking numbers between stores and branches (printing in many bases). */
static char text[40];
volatile unsigned sink;

int main(void) {
  unsigned s = 11;
  for (unsigned i = 0; i < 1500; i++) {
    s = s * 1664525u + 1013904223u;
    unsigned base = 3 + i % 14, length = 0;
    for (unsigned value = s >> (i & 15); value; value /= base) {
      unsigned digit = value % base;
      text[length++] = digit < 10 ? '0' + digit : 'a' + digit - 10;
    }
    while (length) sink += text[--length];
  }
  return 0;
}
