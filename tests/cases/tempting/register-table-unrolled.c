// Tempts `elided` and `resized`: a table of settings is unrolled, with equal writes to one register and to neighbours.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include "board.h"

static const struct {
  uint8_t offset, is_update, value;
} steps[] = {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0}, {0, 0, 0x80}, {0, 0, 0x80}, {1, 1, 0}, {1, 1, 0x0f}};

int main(void) {
  volatile uint8_t* const registers = (volatile uint8_t*)PERIPHERAL_BASE;
  for (unsigned i = 0; i < sizeof steps / sizeof *steps; i++) {
    const uint8_t kept = steps[i].is_update ? registers[steps[i].offset] : 0;
    registers[steps[i].offset] = kept | steps[i].value;
  }
  return 0;
}
