// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: Value-initialisation clears an object before its constructor runs, and that is no access to its volatile
// members.

struct Counter {
  virtual void tick() {}
  volatile int count = 0;
  volatile int limit = 2;
};

static Counter make() { return Counter(); }

int main() {
  const Counter counter = make();
  return counter.limit - 2;
}
