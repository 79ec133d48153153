// Tempts `abi` and the tracking of volatile locals: exceptions unwind frames that have destructors.
// EXPECT: linux-gcc-12 -Os -msave-restore -flto => clean
// EXPECT: clang-22 -O2 --target=riscv64-linux-gnu => clean

#include <cstdio>
#include <stdexcept>

volatile int last_destroyed;

struct Tracer {
  int depth;
  ~Tracer() { last_destroyed = depth; }
};

static int descend(int depth) {
  const Tracer tracer{depth};
  volatile int here = depth;
  if (depth == 0) throw std::runtime_error("bottom");
  return depth < 0 ? 0 : descend(depth - 1) + here;
}

int main() {
  for (int depth = 0; depth < 3; depth++) {
    try {
      descend(depth);
    } catch (const std::exception& error) {
      std::puts(error.what());
    }
  }
  return 0;
}
