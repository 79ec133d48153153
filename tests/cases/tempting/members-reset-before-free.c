// Tempts `unwiped`: a destructor's resets are dropped before `free`. They are tidiness, and hide no secret.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -Os -msave-restore -flto => clean

#include <stdlib.h>
#include <string.h>

#include "board.h"

struct text {
  char* bytes;
  size_t length, capacity;
};

static void destroy(struct text* text) {
  free(text->bytes);
  text->bytes = 0;
  text->length = text->capacity = 0;
}

int main(void) {
  for (int round = 0; round < 4; round++) {
    struct text* text = malloc(sizeof *text);
    if (!text) return 1;
    *text = (struct text){strdup("some text here"), 14, 15};
    __asm__ volatile("" ::"r"(text) : "memory");
    RESULT = text->length;
    destroy(text);
    free(text);
  }
  return 0;
}
