// clang puts both accesses in one packet. The store needs slot 0, so the load takes slot 1, which goes first.
struct device {
  unsigned command, status;
};
volatile struct device device;

__attribute__((noinline)) unsigned issue(volatile struct device* to, unsigned value) {
  to->command = value + 2;
  return to->status;
}

int main(void) { return issue(&device, 1); }
