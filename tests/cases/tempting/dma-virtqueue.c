// Tempts `stale` and `weakened`: a queue in the style of virtio, with requests on the stack. Each step has its fence.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O3 => clean with --target riscv32

#include "board.h"

struct descriptor {
  uint64_t address;
  uint32_t length;
  uint16_t flags, next;
};
struct request {
  uint32_t type;
  uint64_t sector;
};
struct {
  struct descriptor table[4];
  uint16_t available, ring[4];
} queue;
uint8_t sector[64];

static int read_sector(uint64_t number) {
  struct request request = {.type = 1, .sector = number};
  uint8_t status = 0xff;
  queue.table[0] = (struct descriptor){(uintptr_t)&request, sizeof request, 1, 1};
  queue.table[1] = (struct descriptor){(uintptr_t)sector, sizeof sector, 3, 2};
  queue.table[2] = (struct descriptor){(uintptr_t)&status, 1, 2, 0};
  queue.ring[queue.available % 4] = 0;
  __sync_synchronize();
  queue.available++;
  __sync_synchronize();
  run_dma();
  return status + sector[0];
}

int main(void) {
  DMA_SOURCE = (uintptr_t)&queue;
  for (int number = 0; number < 5; number++) RESULT = read_sector(number);
  return 0;
}
