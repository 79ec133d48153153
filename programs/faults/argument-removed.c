// GCC removes the unused parameter from the function, and with it the caller's read of the volatile struct.
struct word {
  unsigned bits;
};

static __attribute__((noinline)) void ignore(struct word value) { (void)value; }

int main(void) {
  ignore(*(volatile struct word*)0x10010000);
  return 0;
}
