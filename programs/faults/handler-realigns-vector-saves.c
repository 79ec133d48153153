// clang 22, RISC-V with V: the handler saves the vector registers before it realigns the stack pointer, and
// loads them from the same offsets afterwards. So the interrupted code gets other bytes in them.
#define MSIP (*(volatile unsigned*)0x2000000)

volatile unsigned answer;

__attribute__((noinline)) void fill(unsigned* area) { area[0] = answer; }

__attribute__((interrupt, aligned(4))) void handler(void) {
  unsigned area[16] __attribute__((aligned(256)));
  fill(area);
  answer = area[0] + 1;
  MSIP = 0;
}

int main(void) {
  __asm__ volatile("vsetivli zero, 4, e32, m1, ta, ma; vid.v v8" ::: "v8", "vl", "vtype");
  __asm__ volatile("csrw mtvec, %0; csrsi mie, 8; csrsi mstatus, 8" ::"r"(handler) : "memory");
  MSIP = 1;
  while (answer == 0) {
  }
  return 0;
}
