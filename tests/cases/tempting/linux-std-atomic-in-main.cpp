// Tempts `weakened`: the order is a parameter of a function that is inlined into main even without optimisation.
// EXPECT: linux-gcc-12 -O2 => clean

#include <atomic>

std::atomic<int> counter;

int main() { counter.fetch_add(1, std::memory_order_relaxed); }
