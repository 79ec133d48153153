// Tempts `stale` and `unguarded`: a handler sends one frame while the other is drawn. A barrier precedes each flip.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

uint32_t frames[2][64];
volatile int front;

HANDLER refresh(void) {
  MTIMECMP = MTIME + 1500;
  DMA_SOURCE = (uintptr_t)frames[front];
  DMA_START = 1;
}

int main(void) {
  start_timer(refresh);
  for (int frame = 0; frame < 30; frame++) {
    const int back = !front;
    for (int i = 0; i < 64; i++) frames[back][i] = frame * i;
    barrier();
    front = back;
  }
  stop_timer();
  return 0;
}
