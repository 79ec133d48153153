// Blocks come in powers of two, with a list of free ones for each size.

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

// It stands just before the memory that the program gets.
struct Header {
  struct Header* next_free;
  // The block has 2^order bytes after its header.
  uint32_t order;
};

enum { kSmallestOrder = 3, kOrders = 31, kGrowth = 1 << 16 };

static struct Header* free_blocks[kOrders];
static uintptr_t top, limit;

static void* out_of_memory(void) {
  errno = ENOMEM;
  return NULL;
}

static void* allocate(size_t alignment, size_t size) {
  const uint32_t order = size <= 1 << kSmallestOrder ? kSmallestOrder : 32 - __builtin_clz(size - 1);
  if (order >= kOrders) return out_of_memory();
  struct Header* header = free_blocks[order];
  if (header != NULL && (uintptr_t)(header + 1) % alignment == 0) {
    free_blocks[order] = header->next_free;
    return header + 1;
  }
  if (top == 0) top = limit = system_call(kBreak, 0, 0, 0);
  const uintptr_t start = __builtin_align_up(top + sizeof *header, alignment), end = start + (1u << order);
  if (end > limit) limit = system_call(kBreak, __builtin_align_up(end, kGrowth), 0, 0);
  if (end > limit || end < top) return out_of_memory();
  top = end;
  header = (struct Header*)start - 1;
  header->order = order;
  return header + 1;
}

EXPORT void* aligned_alloc(size_t alignment, size_t size) { return allocate(alignment < 8 ? 8 : alignment, size); }
EXPORT void* malloc(size_t size) { return allocate(8, size); }

EXPORT void free(void* memory) {
  if (memory == NULL) return;
  struct Header* header = (struct Header*)memory - 1;
  header->next_free = free_blocks[header->order];
  free_blocks[header->order] = header;
}

EXPORT void* calloc(size_t count, size_t size) {
  if (__builtin_mul_overflow(count, size, &size)) return out_of_memory();
  void* memory = malloc(size);
  return memory == NULL ? NULL : memset(memory, 0, size);
}

EXPORT void* realloc(void* memory, size_t size) {
  if (memory == NULL) return malloc(size);
  const size_t capacity = 1u << ((struct Header*)memory - 1)->order;
  if (size <= capacity) return memory;
  void* larger = malloc(size);
  if (larger == NULL) return NULL;
  memcpy(larger, memory, capacity);
  free(memory);
  return larger;
}

EXPORT char* strdup(const char* text) {
  char* copy = malloc(strlen(text) + 1);
  return copy == NULL ? NULL : strcpy(copy, text);
}
