// EXPECT: clang-22 -O2 => resized
// WHY: A loop over a device's registers through a plain pointer becomes a call that writes them byte by byte.

#include <stdint.h>
static void clear(uint32_t* regs, int n) {
  while (n--) *regs++ = 0;
}
int main(void) { clear((uint32_t*)0x10010000, 40); }
