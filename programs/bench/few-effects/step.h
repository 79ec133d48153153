// The same work, with a call for each step.
#pragma once

#include "work.h"

unsigned table[kEntries];

__attribute__((noinline)) static unsigned step(unsigned x, unsigned index) {
  STEP(table, x, index);
  return x;
}
