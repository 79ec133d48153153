// LLVM's InstCombine merges the two reads into one after the branches, and so after the calls' volatile accesses.
#define NOINLINE __attribute__((noinline))

volatile unsigned first, second, choice;

NOINLINE void tick(void) { volatile unsigned t = 1; }
NOINLINE void tock(void) { volatile unsigned t = 2; }

int main(void) {
  unsigned x;
  if (choice) {
    x = first;
    tick();
  } else {
    x = second;
    tock();
  }
  return x;
}
