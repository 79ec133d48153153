// EXPECT: gcc-12 -O2 => reordered
// WHY: GCC copies a struct with plain loads although its members are volatile, so a volatile read may cross them.

struct frame {
  volatile long stamp;
  long payload[6];
  volatile long check;
};
struct frame received = {1}, kept;
volatile long status;

int main(void) {
  status;
  kept = received;
  return 0;
}
