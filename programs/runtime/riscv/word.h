// What the assembly files need to serve RV32 and RV64 alike.
// clang-format off
#if __riscv_xlen == 64
#define LOAD ld
#define STORE sd
#define WORD 8
#else
#define LOAD lw
#define STORE sw
#define WORD 4
#endif

// The semihosting call: the operation in a0 and its block in a1. All three instructions must lie in one page.
.macro semihost
  .balign 16
  .option push
  .option norvc
  slli zero, zero, 0x1f
  ebreak
  srai zero, zero, 7
  .option pop
.endm
