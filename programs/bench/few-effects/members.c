// Each element of an array that does not fit in the data cache has a volatile member.
#include "work.h"

enum { kTasks = 16384 };

struct {
  unsigned sum, steps, limit;
  volatile unsigned state;
} tasks[kTasks];

int main(void) {
  unsigned x = 1;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) {
      x = x * 1664525u + 1013904223u;
      tasks[(x >> 16) % kTasks].sum += x;
    }
    tasks[round].state = x;
  }
  return 0;
}
