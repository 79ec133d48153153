// Tempts `weakened`: code is written and run, again and again. A `fence.i` comes in between each time.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

enum { LOAD_A0 = 0x513, RETURN = 0x8067 };
uint32_t code[2];

int main(void) {
  for (uint32_t constant = 1; constant < 6; constant++) {
    code[0] = LOAD_A0 | constant << 20;
    code[1] = RETURN;
    __asm__ volatile("fence.i" ::: "memory");
    RESULT = ((int (*)(void))code)();
  }
  return 0;
}
