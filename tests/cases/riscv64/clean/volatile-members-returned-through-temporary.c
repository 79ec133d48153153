// EXPECT: gcc-12 -O2 => clean
// WHY: At -O0 GCC builds the result in a temporary, whose members it takes for volatile too.

struct sample {
  volatile unsigned value;
  const volatile unsigned long stamp;
};
static const struct sample none = {7, 0};
volatile int ready = 1;

static struct sample take(void) {
  if (ready) return none;
  return (struct sample){ready, 1};
}

int main(void) {
  take();
  return 0;
}
