// Tempts `resized` and `value`: bit-fields of a register are updated in place, and through a plain copy of the word.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include "board.h"

union control {
  uint32_t word;
  struct {
    uint32_t enable : 1, mode : 3, : 4, divider : 8, count : 16;
  };
};
struct peripheral {
  volatile union control control;
  volatile uint16_t data[2];
  volatile uint8_t flags;
};

int main(void) {
  struct peripheral* const device = (struct peripheral*)PERIPHERAL_BASE;
  device->control.word = 0;
  union control shadow = {.word = device->control.word};
  shadow.mode = 5;
  shadow.divider = 12;
  shadow.count = device->data[1];
  device->control.word = shadow.word;
  device->control.enable = 1;
  device->flags |= 4;
  device->data[0] = shadow.mode;
  return 0;
}
