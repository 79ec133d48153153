// Deep recursion: Ackermann's function, thousands of frames down, and a search of a game tree.
#include <stdio.h>

enum { kQueens = 11 };

__attribute__((noinline)) static long ackermann(long m, long n) {
  if (m == 0) return n + 1;
  return n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1));
}

__attribute__((noinline)) static long queens(int row, unsigned columns, unsigned rising, unsigned falling) {
  if (row == kQueens) return 1;
  long solutions = 0;
  for (unsigned square = 1; square < 1u << kQueens; square <<= 1)
    if (!((columns | rising | falling) & square))
      solutions += queens(row + 1, columns | square, (rising | square) << 1, (falling | square) >> 1);
  return solutions;
}

int main(void) {
  long sum = 0;
  for (volatile int round = 0; round < 6; round = round + 1)
    sum += ackermann(3, 8 + round % 2) + queens(round % 2, 0, 0, 0);
  printf("%ld\n", sum);
}
