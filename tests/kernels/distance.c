/* Stresses loads of the last turn's stores, and branchy minima (edit distance). */
#define N 140
static unsigned char a[N], b[N];
static unsigned short rows[N + 1][N + 1];
volatile unsigned sink;

int main(void) {
  unsigned s = 21;
  for (int i = 0; i < N; i++) s = s * 69069u + 1, a[i] = s >> 30, b[i] = s >> 20 & 3;
  for (int i = 0; i <= N; i++) rows[i][0] = rows[0][i] = i;
  for (int i = 1; i <= N; i++)
    for (int j = 1; j <= N; j++) {
      unsigned best = rows[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
      if (rows[i - 1][j] + 1u < best) best = rows[i - 1][j] + 1;
      if (rows[i][j - 1] + 1u < best) best = rows[i][j - 1] + 1;
      rows[i][j] = best;
    }
  sink = rows[N][N];
  return 0;
}
