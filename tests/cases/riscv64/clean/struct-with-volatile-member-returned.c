// clang copies the struct with plain loads, and at -Os with memcpy. C leaves the pieces of a copy open.
// EXPECT: clang-22 -Os -mcpu=rp2350-hazard3 => clean with --target riscv32

struct sample {
  volatile int status;
  int values[4];
} latest;
static struct sample fallback, copy;
int isReady = 1;

static struct sample pick(void) {
  if ((char)isReady) return latest;
  return fallback;
}

int main(void) {
  copy = pick();
  latest.values[0] = 1;
  return copy.values[0];
}
