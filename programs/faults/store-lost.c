// GCC moves the plain store out of the loop, and takes the volatile store to the same object along with it.
unsigned cell;

__attribute__((noipa)) void clear(unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    cell = 0;
    *(volatile unsigned*)&cell = 0;
  }
}

int main(void) {
  clear(2);
  return 0;
}
