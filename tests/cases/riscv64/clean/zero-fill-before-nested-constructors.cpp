// EXPECT: clang-22 -O1 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: The constructor that follows the clearing is several calls deep.

struct Counter {
  virtual void tick() {}
  volatile int count = 1;
};
struct Timer {
  Counter counter;
  int period = 2;
};
struct Clock {
  Timer timer;
  int source = 2;
};
struct Board {
  Clock clock;
  int revision = 2;
};

int main() {
  const Board board = Board();
  return board.clock.timer.counter.count - 1;
}
