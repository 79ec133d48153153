/* Stresses jump tables, and loads of values that were just stored (a stack machine). */
enum { PUSH, ADD, XOR, SHIFT, DUP, SWAP, DROP, MUL, LOOP, STOP };
unsigned char code[] = {PUSH, 5, DUP, PUSH, 3, MUL, SWAP, SHIFT, XOR, PUSH, 9, ADD, DUP, DROP, LOOP, 2, STOP};
volatile unsigned sink;

int main(void) {
  unsigned stack[16], *top = stack, turns = 3000, t;
  for (const unsigned char* pc = code;;) {
    switch (*pc++) {
      case PUSH: *++top = *pc++; break;
      case ADD: top[-1] += *top, top--; break;
      case XOR: top[-1] ^= *top, top--; break;
      case SHIFT: *top >>= turns & 7; break;
      case DUP: top[1] = *top, top++; break;
      case SWAP: t = *top, *top = top[-1], top[-1] = t; break;
      case DROP: top--; break;
      case MUL: top[-1] *= *top, top--; break;
      case LOOP: pc = --turns ? code + *pc : pc + 1; break;
      default: sink = *top; return 0;
    }
  }
}
