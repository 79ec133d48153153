// Tempts `abi` and `stack-overflow`: a fault's handler runs on another stack, and leaves by `siglongjmp`.
// EXPECT: linux-gcc-12 -O2 => clean
// EXPECT: clang-22 -O2 --target=riscv64-linux-gnu => clean

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

static char signal_stack[32768];
static sigjmp_buf recovery;
volatile sig_atomic_t faults;

static void recover(int number) {
  faults++;
  siglongjmp(recovery, number);
}

int main(void) {
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK}, 0);
  volatile char* guard = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (volatile int attempt = 0; attempt < 3; attempt++) {
    if (!sigsetjmp(recovery, 1)) guard[attempt] = 1;
  }
  printf("%d faults\n", faults);
  return 0;
}
