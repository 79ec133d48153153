/* Stresses multiplies fed by loads, and strided access (a 40 by 40 matrix product). */
#define N 40
static int a[N][N], b[N][N], c[N][N];
volatile int sink;

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = i * 7 - j, b[i][j] = i ^ j * 3;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      int sum = 0;
      for (int k = 0; k < N; k++) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  for (int i = 0; i < N; i++) sink += c[i][i];
  return 0;
}
