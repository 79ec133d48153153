/* Stresses unpredictable branches on loaded values, and swaps. */
#define N 3000
static unsigned v[N];

static void sort(int low, int high) {
  while (low < high) {
    unsigned pivot = v[(low + high) / 2];
    int i = low, j = high;
    while (i <= j) {
      while (v[i] < pivot) i++;
      while (v[j] > pivot) j--;
      if (i <= j) {
        unsigned t = v[i];
        v[i++] = v[j];
        v[j--] = t;
      }
    }
    sort(low, j);
    low = i;
  }
}

int main(void) {
  unsigned s = 1;
  for (int i = 0; i < N; i++) v[i] = s = s * 1103515245u + 12345u;
  sort(0, N - 1);
  for (int i = 1; i < N; i++)
    if (v[i - 1] > v[i]) return 1;
  return 0;
}
