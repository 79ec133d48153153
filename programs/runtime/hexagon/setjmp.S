// A jmp_buf holds the registers that a callee saves: r16 to r27, then SP, FP and LR.

  .text
  .weak setjmp, longjmp
  .type setjmp, @function
setjmp:
  { memd(r0 + #0) = r17:16; memd(r0 + #8) = r19:18 }
  { memd(r0 + #16) = r21:20; memd(r0 + #24) = r23:22 }
  { memd(r0 + #32) = r25:24; memd(r0 + #40) = r27:26 }
  { memd(r0 + #48) = r31:30; memw(r0 + #56) = r29 }
  { r0 = #0; jumpr r31 }
  .size setjmp, . - setjmp

  .type longjmp, @function
longjmp:
  { r17:16 = memd(r0 + #0); r19:18 = memd(r0 + #8) }
  { r21:20 = memd(r0 + #16); r23:22 = memd(r0 + #24) }
  { r25:24 = memd(r0 + #32); r27:26 = memd(r0 + #40) }
  { r31:30 = memd(r0 + #48); r29 = memw(r0 + #56); p0 = cmp.eq(r1, #0) }
  { r0 = mux(p0, #1, r1); jumpr r31 }
  .size longjmp, . - longjmp
