// clang puts both discarded reads in one packet, where they write one register. The architecture forbids that.
volatile unsigned narrow;
volatile unsigned long long wide;

__attribute__((noinline)) void acknowledge(volatile unsigned* p, volatile unsigned long long* q) {
  (void)*p;
  (void)*q;
}

int main(void) {
  acknowledge(&narrow, &wide);
  return 0;
}
