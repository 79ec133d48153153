// GCC drops the reads of a volatile parameter when it inlines the function with a constant argument.
static int peek(volatile int parameter) { return parameter; }

int main(void) { return peek(0); }
