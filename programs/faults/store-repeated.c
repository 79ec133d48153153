// GCC moves the plain store out of the loop, and repeats the volatile store after it to keep their order.
volatile unsigned port;
unsigned plain[4];

__attribute__((noipa)) void send(unsigned count, unsigned index, unsigned value) {
  for (unsigned i = 0; i < count; i++) {
    plain[index & 3] = count;
    port = value;
  }
}

int main(void) {
  send(2, 0, 1);
  return 0;
}
