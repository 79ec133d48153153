// Formats, parses and sorts a few numbers, as many times as its argument says.
#include <stdio.h>
#include <stdlib.h>

enum { kNumbers = 64 };

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

int main(int argc, char** argv) {
  unsigned noise = 1;
  for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
    int numbers[kNumbers];
    for (int index = 0; index < kNumbers; index++) {
      char text[16];
      noise = noise * 1664525u + 1013904223u;
      snprintf(text, sizeof text, "%u", noise >> 12);
      numbers[index] = (int)strtol(text, NULL, 10);
    }
    qsort(numbers, kNumbers, sizeof *numbers, compare);
    noise += (unsigned)numbers[kNumbers / 2];
  }
  printf("%u\n", noise);
}
