#include <stdlib.h>

volatile int remaining;

// Succeeds if its first argument is the sum of the others.
int main(int argc, char** argv) {
  for (int index = 1; index < argc; index++) remaining += index == 1 ? atoi(argv[index]) : -atoi(argv[index]);
  return remaining != 0;
}
