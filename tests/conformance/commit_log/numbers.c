// Floating point in both formats with its flags and modes, atomics, and accesses of every width.
#include <stdint.h>

volatile double doubles[] = {0.0, 1.0, -3.5, 1e308, 1e-310, 0.1, __builtin_inf(), __builtin_nan("")};
volatile float singles[8];
volatile int8_t byte;
volatile int16_t half;
volatile long whole;
long counter;
int word;

int main(void) {
  for (unsigned mode = 0; mode < 5; ++mode) {
    __asm__ volatile("csrw frm, %0" : : "r"(mode));
    for (int i = 0; i < 8; ++i) {
      for (int j = 0; j < 8; ++j) {
        const double a = doubles[i], b = doubles[j];
        singles[j] = (float)(a / b) * (float)__builtin_fma(a, b, a);
        whole = (long)__builtin_sqrt(a + b) + (a < b) + (singles[i] == singles[j]);
        byte = (int8_t)whole;
        half = (int16_t)(byte * 77);
        __atomic_fetch_add(&counter, half, __ATOMIC_SEQ_CST);
        int expected = j;
        __atomic_compare_exchange_n(&word, &expected, (j + 1) % 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
      }
      __asm__ volatile("csrrw t0, fflags, zero; csrr t1, fcsr; csrw fcsr, t1" : : : "t0", "t1");
    }
    // From Clean, the next operation that changes the unit's state makes it Dirty again.
    __asm__ volatile("csrc mstatus, %0" : : "r"(0x2000));
  }
  return 0;
}
