// The source reads a device through a volatile struct, and clang drops the read.
// EXPECT: clang-22 -O2 => elided blame compiler|unknown

struct word {
  unsigned bits;
};

static void ignore(struct word word) { (void)word; }

int main(void) {
  ignore(*(volatile struct word*)0x10010000);
  return 0;
}
