// Tempts `speculated` and `abi`: a probe faults on purpose. Its handler skips the load, whose size is fixed.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include "board.h"

volatile int faulted;

HANDLER skip_load(void) {
  unsigned long pc;
  __asm__ volatile("csrr %0, mepc" : "=r"(pc));
  __asm__ volatile("csrw mepc, %0" ::"r"(pc + 4));
  faulted = 1;
}

static int is_present(uintptr_t address) {
  uint32_t ignored;
  faulted = 0;
  __asm__ volatile(".option push; .option norvc; lw %0, 0(%1); .option pop" : "=r"(ignored) : "r"(address) : "memory");
  return !faulted;
}

int main(void) {
  __asm__ volatile("csrw mtvec, %0" ::"r"(skip_load));
  for (uintptr_t slot = 0; slot < 3; slot++) RESULT = is_present(PERIPHERAL_BASE + 0x100000 * slot);
  return 0;
}
