// An asm statement makes a call, and so changes the return address of a function that has not saved it.
// EXPECT: clang-22 -O2 => abi|diverged blame source

#include "../tempting/board.h"

__attribute__((used)) void pulse(void) { PINS = 1; }

NOINLINE void call_pulse(void) { __asm__ volatile("call pulse" ::: "a0", "a1", "a2", "a3", "a4", "a5", "memory"); }

int main(void) {
  call_pulse();
  RESULT = 1;
  return 0;
}
