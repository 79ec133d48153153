/* Stresses short byte loops and small calls (copying, measuring and comparing words). */
static char words[128][16], copy[16];
volatile int sink;

__attribute__((noinline)) static int length(const char* s) {
  int n = 0;
  while (s[n]) n++;
  return n;
}

__attribute__((noinline)) static int compare(const char* a, const char* b) {
  while (*a && *a == *b) a++, b++;
  return *a - *b;
}

__attribute__((noinline)) static void assign(char* to, const char* from) {
  while ((*to++ = *from++)) {
  }
}

int main(void) {
  unsigned s = 3;
  for (int i = 0; i < 128; i++)
    for (int j = 0; j < 3 + i % 12; j++) s = s * 69069u + 1, words[i][j] = 'a' + (s >> 31);
  for (int i = 0; i < 128; i++)
    for (int j = 0; j < 24; j++) {
      assign(copy, words[(i + j) & 127]);
      sink += length(copy) + (compare(copy, words[i]) < 0);
    }
  return 0;
}
