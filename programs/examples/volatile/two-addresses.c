// OPTIONS: --model board.toml
// EXPECT: clang-22 -O2 => value [warning]
// EXPECT: gcc-12 -O2 => value [warning]
// The compiler cannot see that the volatile read is of `mailbox`, so it takes the first store for a dead one.
#include <stdint.h>

#define UNCACHED(address) ((volatile uint32_t*)((uintptr_t)(address) + 0x20000000))

uint32_t mailbox, received;

__attribute__((noinline)) void exchange(uint32_t* restrict cached, volatile uint32_t* restrict alias) {
  *cached = 1;
  received = *alias;
  *cached = 0;
}

int main(void) {
  exchange(&mailbox, UNCACHED(&mailbox));
  return 0;
}
