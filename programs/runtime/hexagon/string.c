#include <stdint.h>
#include <string.h>

#include "runtime.h"

typedef uint64_t __attribute__((may_alias)) Chunk;

static void* copy_forward(void* destination, const void* source, size_t size) {
  char* to = destination;
  const char* from = source;
  if (((uintptr_t)to | (uintptr_t)from) % sizeof(Chunk) == 0) {
    for (; size >= sizeof(Chunk); size -= sizeof(Chunk), to += sizeof(Chunk), from += sizeof(Chunk)) {
      *(Chunk*)to = *(const Chunk*)from;
    }
  }
  while (size-- > 0) *to++ = *from++;
  return destination;
}

EXPORT_AS(memcpy, copy_forward);
EXPORT_AS(__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes, copy_forward);

EXPORT void* memmove(void* destination, const void* source, size_t size) {
  if ((uintptr_t)destination - (uintptr_t)source >= size) return copy_forward(destination, source, size);
  while (size-- > 0) ((char*)destination)[size] = ((const char*)source)[size];
  return destination;
}

EXPORT void* mempcpy(void* destination, const void* source, size_t size) {
  return (char*)copy_forward(destination, source, size) + size;
}

EXPORT void* memset(void* destination, int byte, size_t size) {
  char* to = destination;
  for (; size > 0 && (uintptr_t)to % sizeof(Chunk) != 0; --size) *to++ = byte;
  for (; size >= sizeof(Chunk); size -= sizeof(Chunk), to += sizeof(Chunk))
    *(Chunk*)to = UINT64_MAX / 255 * (uint8_t)byte;
  while (size-- > 0) *to++ = byte;
  return destination;
}

static int compare_bytes(const void* first, const void* second, size_t size) {
  for (const uint8_t *a = first, *b = second; size > 0; --size, ++a, ++b) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

EXPORT_AS(memcmp, compare_bytes);
EXPORT_AS(bcmp, compare_bytes);

EXPORT void* memchr(const void* bytes, int byte, size_t size) {
  for (const uint8_t* at = bytes; size > 0; --size, ++at) {
    if (*at == (uint8_t)byte) return (void*)at;
  }
  return NULL;
}

EXPORT size_t strnlen(const char* text, size_t most) {
  size_t length = 0;
  while (length < most && text[length] != 0) ++length;
  return length;
}

static size_t length_of(const char* text) { return strnlen(text, SIZE_MAX); }

EXPORT_AS(strlen, length_of);

EXPORT int strncmp(const char* a, const char* b, size_t most) {
  for (; most > 0; --most, ++a, ++b) {
    if (*a != *b || *a == 0) return (uint8_t)*a - (uint8_t)*b;
  }
  return 0;
}

EXPORT int strcmp(const char* a, const char* b) { return strncmp(a, b, SIZE_MAX); }

EXPORT char* stpcpy(char* to, const char* from) {
  while ((*to = *from++) != 0) ++to;
  return to;
}

EXPORT char* strcpy(char* to, const char* from) { return stpcpy(to, from), to; }
EXPORT char* strcat(char* to, const char* from) { return stpcpy(to + length_of(to), from), to; }

EXPORT char* strncpy(char* to, const char* from, size_t size) {
  const size_t length = strnlen(from, size);
  memset(to + length, 0, size - length);
  return copy_forward(to, from, length);
}

EXPORT char* strncat(char* to, const char* from, size_t most) {
  *(char*)mempcpy(to + length_of(to), from, strnlen(from, most)) = 0;
  return to;
}

EXPORT char* strchr(const char* text, int character) { return memchr(text, character, length_of(text) + 1); }

EXPORT char* strrchr(const char* text, int character) {
  for (size_t index = length_of(text) + 1; index-- > 0;) {
    if (text[index] == (char)character) return (char*)text + index;
  }
  return NULL;
}

EXPORT char* strstr(const char* text, const char* part) {
  for (const size_t length = length_of(part); strncmp(text, part, length) != 0; ++text) {
    if (*text == 0) return NULL;
  }
  return (char*)text;
}

static size_t span(const char* text, const char* set, int inside) {
  size_t length = 0;
  while (text[length] != 0 && (strchr(set, text[length]) != NULL) == inside) ++length;
  return length;
}

EXPORT size_t strspn(const char* text, const char* set) { return span(text, set, 1); }
EXPORT size_t strcspn(const char* text, const char* set) { return span(text, set, 0); }

EXPORT char* strpbrk(const char* text, const char* set) {
  text += span(text, set, 0);
  return *text != 0 ? (char*)text : NULL;
}

EXPORT char* strtok(char* text, const char* separators) {
  static char* rest;
  if (text == NULL) text = rest;
  if (text == NULL) return NULL;
  text += span(text, separators, 1);
  rest = strpbrk(text, separators);
  if (rest != NULL) *rest++ = 0;
  return *text != 0 ? text : NULL;
}
