/* Stresses read-modify-write of table entries, and scattered byte stores (a histogram and a sieve). */
static unsigned char data[8192], composite[20000];
static unsigned counts[8];
volatile unsigned sink;

int main(void) {
  unsigned s = 5;
  for (int i = 0; i < 8192; i++) s ^= s << 13, s ^= s >> 17, s ^= s << 5, data[i] = s;
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < 8192; i++) counts[data[i] >> pass & 7]++;
  for (int i = 2; i < 20000; i++)
    if (!composite[i])
      for (int j = 2 * i; j < 20000; j += i) composite[j] = 1;
  sink = counts[3] + composite[77];
  return 0;
}
