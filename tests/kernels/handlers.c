/* Stresses calls through pointers into more branchy code than a small instruction cache holds. */
static unsigned table[64];
volatile unsigned sink;

#define HANDLER(n)                                 \
  static unsigned handle##n(unsigned x) {          \
    if (x & 1u << n % 13) table[n] += x >> 3;      \
    for (unsigned i = 0; i < (x >> 30) + 1; i++) { \
      x = x * (2 * n + 3) + table[(x >> 9) & 63];  \
      if (x % 8 == n % 8) x ^= x << 7 | n;         \
    }                                              \
    return x > n * 40000000u ? x - n : ~x + 77;    \
  }
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define ALL(f) EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4) EIGHT(f, 5)
#define ENTRY(n) handle##n,
ALL(HANDLER)
static unsigned (*const handlers[])(unsigned) = {ALL(ENTRY)};

int main(void) {
  unsigned x = 1, s = 1;
  for (int i = 0; i < 5000; i++) {
    s = s * 1664525u + 1013904223u;
    x = handlers[(s >> 16) * 40 >> 16](x ^ s);
  }
  sink = x;
  return 0;
}
