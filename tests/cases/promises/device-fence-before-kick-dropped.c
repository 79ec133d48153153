// Of two equal device fences, the second is dropped, so nothing orders the last store before the kick.
// EXPECT: clang-22 -O2 => weakened with --build "$ASSEMBLY | awk '!(/^.fence/ && ++seen == 2)'"
// EXPECT: clang-22 -O2 => clean with --build "$ASSEMBLY"

#include "../tempting/board.h"

uint32_t length, owner;

int main(void) {
  length = 1;
  __asm__ volatile("fence w, o" ::: "memory");
  owner = 2;
  __asm__ volatile("fence w, o" ::: "memory");
  DMA_START = 1;
  return 0;
}
