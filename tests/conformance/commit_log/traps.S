# Control registers, traps from machine and user mode, and returns from them.
  .option norvc
  .globl main
main:
  la t0, handler
  csrw mtvec, t0
  csrrwi t1, mscratch, 21
  csrrs t1, mscratch, t0
  csrrc t1, mscratch, zero
  csrsi mie, 8
  csrwi mcounteren, 5
  li s1, 3
1:
  ecall
  ebreak
  unimp
  lw t1, 0(zero)
  addi s1, s1, -1
  bnez s1, 1b

  li t0, 0x1800
  csrc mstatus, t0
  la t0, user
  csrw mepc, t0
  mret
user:
  csrr t1, mstatus
  li s1, 1
  ecall
  li a0, 0
  ret

# Steps over the instruction. Once s1 is set in user mode, it returns in machine mode.
  .balign 4
handler:
  csrr t2, mcause
  csrr t3, mtval
  csrr t4, mepc
  addi t4, t4, 4
  csrw mepc, t4
  beqz s1, 2f
  li t4, 0x1800
  csrs mstatus, t4
2:
  mret
