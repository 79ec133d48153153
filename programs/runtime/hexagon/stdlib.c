// Characters, numbers from text, and sorting.

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "runtime.h"

static int is_between(int character, int first, int last) { return character >= first && character <= last; }

EXPORT int isdigit(int c) { return is_between(c, '0', '9'); }
EXPORT int isupper(int c) { return is_between(c, 'A', 'Z'); }
EXPORT int islower(int c) { return is_between(c, 'a', 'z'); }
EXPORT int isprint(int c) { return is_between(c, ' ', '~'); }
EXPORT int isgraph(int c) { return is_between(c, '!', '~'); }
EXPORT int isalpha(int c) { return isupper(c) || islower(c); }
EXPORT int isalnum(int c) { return isalpha(c) || isdigit(c); }
EXPORT int isxdigit(int c) { return isdigit(c) || is_between(tolower(c), 'a', 'f'); }
EXPORT int isblank(int c) { return c == ' ' || c == '\t'; }
EXPORT int isspace(int c) { return c == ' ' || is_between(c, '\t', '\r'); }
EXPORT int iscntrl(int c) { return is_between(c, 0, 31) || c == 127; }
EXPORT int ispunct(int c) { return isgraph(c) && !isalnum(c); }
EXPORT int tolower(int c) { return isupper(c) ? c - 'A' + 'a' : c; }
EXPORT int toupper(int c) { return islower(c) ? c - 'a' + 'A' : c; }

EXPORT int abs(int value) { return value < 0 ? -value : value; }
EXPORT long labs(long value) { return abs(value); }
EXPORT long long llabs(long long value) { return value < 0 ? -value : value; }

static int digit_value(int c) { return isdigit(c) ? c - '0' : isalpha(c) ? tolower(c) - 'a' + 10 : INT_MAX; }

static uint64_t parse(const char* text, char** end, int base, uint64_t largest, bool is_signed) {
  const char* at = text;
  while (isspace(*at)) ++at;
  const bool negative = *at == '-';
  if (negative || *at == '+') ++at;
  if ((base == 0 || base == 16) && at[0] == '0' && tolower(at[1]) == 'x' && isxdigit(at[2])) at += 2, base = 16;
  if (base == 0) base = *at == '0' ? 8 : 10;
  const char* first = at;
  uint64_t value = 0;
  bool overflows = false;
  for (; digit_value(*at) < base; ++at) {
    overflows |= __builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit_value(*at), &value);
  }
  if (end != NULL) *end = (char*)(at == first ? text : at);
  if (is_signed && negative) ++largest;
  if (!overflows && value <= largest) return negative ? -value : value;
  errno = ERANGE;
  return largest;
}

EXPORT long strtol(const char* text, char** end, int base) { return parse(text, end, base, LONG_MAX, true); }
EXPORT long long strtoll(const char* text, char** end, int base) { return parse(text, end, base, LLONG_MAX, true); }
EXPORT unsigned long strtoul(const char* text, char** end, int base) {
  return parse(text, end, base, ULONG_MAX, false);
}
EXPORT unsigned long long strtoull(const char* text, char** end, int base) {
  return parse(text, end, base, ULLONG_MAX, false);
}
EXPORT int atoi(const char* text) { return strtol(text, NULL, 10); }
EXPORT long atol(const char* text) { return strtol(text, NULL, 10); }
EXPORT long long atoll(const char* text) { return strtoll(text, NULL, 10); }

static uint64_t random_state = 1;

EXPORT void srand(unsigned seed) { random_state = seed; }

// Knuth's linear congruential generator for MMIX.
EXPORT int rand(void) {
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return random_state >> 33;
}

typedef int (*Comparison)(const void*, const void*);

static void swap(char* a, char* b, size_t size) {
  for (; size > 0; --size, ++a, ++b) {
    const char kept = *a;
    *a = *b;
    *b = kept;
  }
}

static void sift_down(char* heap, size_t parent, size_t count, size_t size, Comparison compare) {
  for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
    if (child + 1 < count && compare(heap + child * size, heap + (child + 1) * size) < 0) ++child;
    if (compare(heap + parent * size, heap + child * size) >= 0) return;
    swap(heap + parent * size, heap + child * size, size);
  }
}

EXPORT void qsort(void* items, size_t count, size_t size, Comparison compare) {
  for (size_t parent = count / 2; parent-- > 0;) sift_down(items, parent, count, size, compare);
  while (count-- > 1) {
    swap(items, (char*)items + count * size, size);
    sift_down(items, 0, count, size, compare);
  }
}

EXPORT void* bsearch(const void* key, const void* items, size_t count, size_t size, Comparison compare) {
  while (count > 0) {
    char* middle = (char*)items + count / 2 * size;
    const int order = compare(key, middle);
    if (order == 0) return middle;
    if (order > 0) items = middle + size;
    count = order > 0 ? count - count / 2 - 1 : count / 2;
  }
  return NULL;
}
