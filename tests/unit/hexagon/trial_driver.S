// Runs each trial of trials.h, and writes all their final states to stdout.
// It needs CODE and STATES, the files that hold them, and STATE_BYTES.

#define REGISTERS 8
#define CONTROLS 136
#define VECTORS 512
#define HAS_VECTORS (STATE_BYTES > 256)

// Moves the control registers through r3:2, in the order of ScalarState.
.macro each_control move
  .set offset, CONTROLS
  .irp pair, c1:0, c3:2, c7:6, c13:12, c17:16, c11:10
  \move \pair
  .set offset, offset + 8
  .endr
.endm
.macro load_control pair
  r3:2 = memd(r0 + #offset)
  \pair = r3:2
.endm
.macro save_control pair
  r3:2 = \pair
  memd(r0 + #offset) = r3:2
.endm

.macro each_pair move
  .set offset, REGISTERS + 8
  .irp pair, r3:2, r5:4, r7:6, r9:8, r11:10, r13:12, r15:14, r17:16, r19:18, r21:20, r23:22, r25:24, r27:26, r29:28, r31:30
  \move \pair
  .set offset, offset + 8
  .endr
.endm
.macro load_pair pair
  \pair = memd(r0 + #offset)
.endm
.macro save_pair pair
  memd(r0 + #offset) = \pair
.endm

// Puts r1:0 aside. It avoids plain absolute addresses, to which QEMU 7.2 adds GP.
.macro find_state
  { memw(r1 = ##spare) = r0; r0 = r1 }
  memw(r1 + #4) = r0
  r0 = memw(r1 + #8)
.endm

  // `_start` stands just before this file.
  .text
  jump .Lbegin
  jump .Lsave
  jump .Lbranched

.Lbegin:
  r0 = ##states
.Lload:
  memw(r1 = ##current) = r0
#if HAS_VECTORS
  { r1 = add(r0, #VECTORS); r2 = ##0x01010101 }
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  v\number = vmem(r1++#1)
  .endr
  .irp number, 0, 1, 2, 3
  v8 = vmem(r1++#1)
  q\number = vand(v8, r2)
  .endr
#endif
  each_control load_control
  r3:2 = memd(r0 + #offset)
  usr = r2
  p3:0 = r3
  // No register is free to jump through, so the outer hardware loop does it.
  { r2 = memw(r0); r3 = #2 }
  c3:2 = r3:2
  each_pair load_pair
  r1:0 = memd(r0 + #REGISTERS)
  { nop; nop; nop }:endloop1

.Lbranched:
  find_state
  memw(r0 + #4) = #1
  jump 1f
.Lsave:
  find_state
1:
  each_pair save_pair
  r3:2 = memd(r1)
  memd(r0 + #REGISTERS) = r3:2
  each_control save_control
  r2 = usr
  r3 = p3:0
  memd(r0 + #offset) = r3:2
#if HAS_VECTORS
  { r1 = add(r0, #VECTORS); r2 = #-1 }
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  vmem(r1++#1) = v\number
  .endr
  .irp number, 0, 1, 2, 3
  v8 = vand(q\number, r2)
  vmem(r1++#1) = v8
  .endr
#endif
  r0 = add(r0, #STATE_BYTES)
  p0 = cmp.eq(r0, ##states_end)
  if (!p0) jump .Lload

  { r1 = ##states; r6 = #64 }
  { r0 = #1; r2 = sub(r0, r1) }
  trap0(#1)
  { r0 = #0; r6 = #94 }
  trap0(#1)

  .org 0x10000
  .incbin CODE

  .data
states:
  .incbin STATES
states_end:
spare:
  .quad 0
current:
  .word 0
