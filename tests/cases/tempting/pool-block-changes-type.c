// Tempts the exact comparison: one block of a pool holds volatile members, then a link, then plain data.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include <string.h>

#include "board.h"

union block {
  union block* next;
  struct {
    volatile uint32_t head, tail;
  } channel;
  uint8_t bytes[16];
} pool[3], *unused;

static void release(union block* block) {
  block->next = unused;
  unused = block;
}

static union block* acquire(void) {
  union block* block = unused;
  unused = block->next;
  return block;
}

int main(void) {
  for (int i = 0; i < 3; i++) release(&pool[i]);
  for (int round = 0; round < 4; round++) {
    union block* block = acquire();
    block->channel.head = round;
    block->channel.tail = block->channel.head + 1;
    RESULT = block->channel.tail;
    release(block);
    block = acquire();
    memset(block->bytes, round, sizeof block->bytes);
    RESULT = block->bytes[5];
    release(block);
  }
  return 0;
}
