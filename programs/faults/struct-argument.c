// clang reads a volatile struct that is passed by value with a plain load, which it may then delete, merge or move.
struct word {
  unsigned bits;
};
volatile struct word status;

static void ignore(struct word value) { (void)value; }

int main(void) {
  ignore(status);
  return 0;
}
