// EXPECT: gcc-12 -O2 => elided
// EXPECT: clang-22 -O2 => clean
// WHY: GCC deletes a volatile store of zero, because the initialiser has cleared those bytes already.

struct job {
  int id;
  volatile int state;
  volatile short result;
};

int main(void) {
  struct job job = {0};
  job.state = 0;
  return 0;
}
