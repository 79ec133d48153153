// A small workload for the demo: the CRC-32 of a megabyte.
#include <stdint.h>
#include <stdio.h>

static uint32_t table[256];

int main(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t entry = byte;
    for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
    table[byte] = entry;
  }
  uint32_t crc = UINT32_MAX;
  for (uint32_t index = 0; index < 1 << 20; index++) crc = crc >> 8 ^ table[(crc ^ index) & 0xff];
  printf("crc32 = %08x\n", (unsigned)~crc);
  return 0;
}
