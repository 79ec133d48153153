// Tempts `unwiped`: keys die on the stack and the heap. Each is cleared in a way that a compiler must keep.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include <stdlib.h>
#include <string.h>

#include "board.h"

static void* (*const volatile set_bytes)(void*, int, size_t) = memset;

NOINLINE static void load_key(uint8_t* key) {
  for (int i = 0; i < 32; i++) key[i] = SENSOR + 7 * i + 1;
}

static void wipe_with_barrier(void) {
  uint8_t key[32];
  load_key(key);
  RESULT = key[3];
  memset(key, 0, sizeof key);
  __asm__ volatile("" ::"r"(key) : "memory");
}

static void wipe_as_volatile(void) {
  uint8_t key[32];
  load_key(key);
  RESULT = key[4];
  for (volatile uint8_t* byte = key; byte != key + sizeof key; byte++) *byte = 0;
}

int main(void) {
  wipe_with_barrier();
  wipe_as_volatile();
  uint8_t* key = malloc(32);
  if (!key) return 1;
  load_key(key);
  RESULT = key[5];
  set_bytes(key, 0, 32);
  free(key);
  return 0;
}
