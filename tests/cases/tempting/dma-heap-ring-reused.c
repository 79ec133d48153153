// Tempts `stale` and the comparison of pointers: a ring's buffers are freed and allocated again. Each kick is fenced.
// EXPECT: clang-22 -Oz -msave-restore -mllvm -enable-machine-outliner => clean
// EXPECT: gcc-12 -O2 => clean

#include <stdlib.h>
#include <string.h>

#include "board.h"

struct descriptor {
  uint8_t* data;
  uint16_t length;
  uint8_t owned;
  struct descriptor* next;
};

int main(void) {
  struct descriptor* ring = malloc(4 * sizeof *ring);
  if (!ring) return 1;
  for (int i = 0; i < 4; i++) ring[i] = (struct descriptor){.next = &ring[(i + 1) % 4]};
  DMA_SOURCE = (uintptr_t)ring;
  for (int packet = 0; packet < 9; packet++) {
    struct descriptor* slot = &ring[packet % 4];
    free(slot->data);
    slot->data = malloc(20 + packet);
    if (!slot->data) return 1;
    slot->length = 10 + packet;
    memset(slot->data, packet + 1, slot->length);
    slot->owned = 1;
    run_dma();
  }
  return 0;
}
