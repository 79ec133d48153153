// clang 22, Hexagon: a selection on "less or unordered" takes the wrong side for a NaN.
volatile double left = __builtin_nan(""), right = 1, result;

__attribute__((noinline)) double choose(double a, double b) { return !__builtin_isgreaterequal(a, b) ? -1.0 : 0.0; }

int main(void) {
  result = choose(left, right);
  return 0;
}
