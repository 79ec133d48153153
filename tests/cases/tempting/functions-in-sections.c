// Tempts `misplaced`: hot and cold helpers are inlined across sections. The one that must run from RAM is `noinline`.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

__attribute__((section(".text.hot"))) static void set_pins(int value) { PINS = value; }

__attribute__((cold)) static void report(int code) { RESULT = code; }

__attribute__((constructor)) static void start_up(void) { PINS = 9; }

__attribute__((section(".ramfunc"), noinline)) void erase(int page) {
  set_pins(page);
  RESULT = 3;
}

int main(void) {
  set_pins(1);
  report(2);
  erase(4);
  return 0;
}
