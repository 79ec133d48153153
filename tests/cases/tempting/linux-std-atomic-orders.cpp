// Tempts `weakened`: unoptimised, `std::atomic` passes each order as an argument, and GCC takes it for the strongest.
// EXPECT: linux-gcc-12 -Os -msave-restore -flto => clean
// EXPECT: clang-22 -O2 --target=riscv64-linux-gnu => clean

#include <atomic>
#include <memory>

std::atomic<int> counter;
std::atomic<bool> ready;
std::atomic<int*> latest;
volatile int result;

static int instance() {
  static const int value = counter.load(std::memory_order_acquire) + 1;
  return value;
}

static void exercise() {
  const auto shared = std::make_shared<int>(4);
  for (int round = 0; round < 3; round++) {
    const auto copy = shared;
    counter.fetch_add(*copy, std::memory_order_relaxed);
    latest.store(copy.get(), std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_acquire);
    ready.store(true, std::memory_order_relaxed);
    int expected = 4;
    counter.compare_exchange_strong(expected, 5, std::memory_order_acq_rel, std::memory_order_relaxed);
    result = instance();
    result = *latest.load(std::memory_order_consume);
  }
}

int main() { exercise(); }
