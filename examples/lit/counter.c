// RUN: stickler check %s -- -O2 -DQUALIFIER=volatile
// RUN: not stickler check %s -- -O2 -DQUALIFIER= 2>&1 | FileCheck %s
// CHECK: error: {{.*}}mcycle{{.*}} [elided]

volatile unsigned long work, elapsed;

static inline unsigned long cycles(void) {
  unsigned long now;
  __asm__ QUALIFIER("csrr %0, mcycle" : "=r"(now));
  return now;
}

int main(void) {
  const unsigned long start = cycles();
  work = 1;
  elapsed = cycles() - start;
  return 0;
}
