// Ends the program through semihosting, which no comparison counts as an effect.
#include "word.h"

#define SYS_EXIT_EXTENDED 0x20
#define APPLICATION_EXIT 0x20026

  .text
  .weak _exit
  .type _exit, @function
_exit:
  addi sp, sp, -16
  li t0, APPLICATION_EXIT
  STORE t0, 0(sp)
  STORE a0, WORD(sp)
  li a0, SYS_EXIT_EXTENDED
  mv a1, sp
  semihost
1:
  j 1b
  .size _exit, . - _exit
