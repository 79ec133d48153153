// OPTIONS: --model board.toml
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// Memory that is mapped twice needs volatile accesses through both of its addresses.
#include <stdint.h>

#define UNCACHED(address) ((volatile uint32_t*)((uintptr_t)(address) + 0x20000000))

uint32_t mailbox, received;

__attribute__((noinline)) void exchange(volatile uint32_t* restrict cached, volatile uint32_t* restrict alias) {
  *cached = 1;
  received = *alias;
  *cached = 0;
}

int main(void) {
  exchange(&mailbox, UNCACHED(&mailbox));
  return 0;
}
