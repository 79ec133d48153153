// Tempts `stale`: the unused end of a text buffer holds other leftovers in each build. Only the text is sent.
// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include <stdarg.h>
#include <stdio.h>

#include "board.h"

static void log_line(const char* format, ...) {
  char line[48];
  va_list arguments;
  va_start(arguments, format);
  DMA_LENGTH = vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  DMA_SOURCE = (uintptr_t)line;
  run_dma();
}

int main(void) {
  log_line("boot %d, clock %u Hz", 3, 48000000U);
  for (int channel = 0; channel < 3; channel++) log_line("ch%d", channel);
  return 0;
}
