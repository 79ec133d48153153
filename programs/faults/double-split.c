// On RV32 GCC writes a double that it knows to be zero as two words, and any other with one `fsd`.
volatile double result;

int main(void) {
  double value = 0;
  result = value;
  return 0;
}
