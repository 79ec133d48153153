// A volatile local lies among the hot ones, and their function makes a call for each step.
#include "step.h"

int main(void) {
  unsigned x = 1;
  volatile unsigned progress = 0;
  for (unsigned round = 0; round < kRounds; round++) {
    for (unsigned index = 0; index < kSteps; index++) x = step(x, index);
    progress = x;
  }
  return progress == 0;
}
