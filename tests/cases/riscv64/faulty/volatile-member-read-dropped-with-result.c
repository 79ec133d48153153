// EXPECT: clang-22 -O2 => elided
// EXPECT: gcc-12 -O2 => elided
// WHY: Returning a struct copies its volatile member, but the copy is dropped when nobody uses the result.

struct sample {
  int tag;
  volatile long reading;
  long spare;
};
struct sample latest = {1, 2, 3};

static struct sample take(void) { return latest; }

int main(void) {
  take();
  return 0;
}
