// EXPECT: clang-22 -O2 => clean
// EXPECT: gcc-12 -O2 => clean
// WHY: The reference fills a volatile local through memcpy, and the candidate field by field in separate stack slots.

struct __attribute__((packed)) record {
  short kind;
  long length;
  short flags;
  char name[10];
};

int main(void) {
  volatile struct record local;
  volatile struct record* p = &local;
  *p = (struct record){1, 2, 3};
  return p->kind - 1;
}
