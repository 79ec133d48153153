// EXPECT: gcc-12 -O2 => elided
// EXPECT: clang-22 -O2 => clean
// WHY: GCC deletes a constructor's volatile store of zero, because `new` has cleared the object already.

struct Uart {
  volatile unsigned received = 0;
  volatile unsigned sent = 0;
  char buffer[32];
};

int main() {
  Uart* uart = new Uart();
  uart->received = 1;
  return 0;
}
