// Tempts `weakened`: unoptimised, GCC takes an order in a variable for seq_cst, and optimised it does not.
// EXPECT: gcc-12 -O2 => clean
// EXPECT: clang-22 -O2 => clean

#include <stdatomic.h>

atomic_int counter;

void bump(void) {
  const memory_order order = memory_order_relaxed;
  atomic_fetch_add_explicit(&counter, 1, order);
}

int main(void) {
  bump();
  return 0;
}
