/* Stresses long runs of dependent shifts and logic (rounds of a SHA-like hash). */
static unsigned w[64], h[8] = {1, 2, 3, 4, 5, 6, 7, 8};
volatile unsigned sink;

static unsigned rotate(unsigned x, int n) { return x >> n | x << (32 - n); }

int main(void) {
  for (unsigned block = 0; block < 80; block++) {
    for (int i = 0; i < 16; i++) w[i] = block * 31 + i;
    for (int i = 16; i < 64; i++)
      w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ w[i - 15] >> 3) + w[i - 7] + (rotate(w[i - 2], 17) ^ w[i - 2] >> 10);
    unsigned a = h[0], b = h[1], c = h[2], d = h[3], e = h[4], f = h[5], g = h[6], k = h[7];
    for (int i = 0; i < 64; i++) {
      unsigned t = k + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + w[i];
      unsigned u = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      k = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    h[0] += a, h[1] += b, h[2] += c, h[3] += d, h[4] += e, h[5] += f, h[6] += g, h[7] += k;
  }
  sink = h[0];
  return 0;
}
