// clang's RISC-V back end turns the `ld` of a volatile doubleword into `lw` when only its low half is used.
volatile unsigned long long wide;

__attribute__((noinline)) unsigned low_half(void) { return wide; }

int main(void) { return low_half(); }
