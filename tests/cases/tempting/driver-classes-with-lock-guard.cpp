// Tempts `unguarded` and the exact comparison: registers and a mask hide behind templates, virtual calls and a guard.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

template <uintptr_t Offset>
struct Register {
  static volatile uint32_t& cell() { return *reinterpret_cast<volatile uint32_t*>(PERIPHERAL_BASE + Offset); }
  void operator=(uint32_t value) { cell() = value; }
  operator uint32_t() const { return cell(); }
};

struct Guard {
  const unsigned long status = save_and_mask();
  ~Guard() { restore_mask(status); }
};

struct Port {
  virtual void put(int byte) = 0;
};

struct Uart : Port {
  Register<0> data;
  Register<4> status;
  volatile int errors = 0;
  int sent = 0;

  void put(int byte) override {
    const Guard guard;
    if (status & 1) errors = errors + 1;
    data = byte + sent++;
  }
} uart;

HANDLER tick() {
  rearm();
  uart.put(0);
}

int main() {
  start_timer(tick);
  Port& port = uart;
  for (int byte = 0; byte < 60; byte++) port.put(byte);
  stop_timer();
  Uart spare{};
  spare.put(3);
  return 0;
}
