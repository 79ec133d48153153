// A little of each thing that the DWARF reader and the front ends know.
typedef volatile unsigned Register;

struct Port {
  Register data[2];
  volatile unsigned ready : 1;
  union {
    volatile double level;
    struct Port* next;
  };
} ports[2];

static inline long twice(volatile long value) { return value + value; }

int main(void) {
  static volatile short calls;
  volatile float scale[2] = {1.5f};
  for (int index = 0; index < 2; index++) ports[index].data[index] = twice(++calls);
  return ports[1].ready + (int)scale[0];
}
