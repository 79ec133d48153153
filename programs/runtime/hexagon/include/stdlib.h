#pragma once

#include <alloca.h>
#include <stddef.h>
#include <sys/cdefs.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 0x7fffffff

__BEGIN_DECLS
__NORETURN void abort(void), exit(int), _Exit(int);
int atexit(void (*)(void));

void* aligned_alloc(size_t, size_t);
void* calloc(size_t, size_t);
void* malloc(size_t);
void* realloc(void*, size_t);
void free(void*);

int abs(int), atoi(const char*);
long labs(long), atol(const char*), strtol(const char*, char**, int);
long long llabs(long long), atoll(const char*), strtoll(const char*, char**, int);
unsigned long strtoul(const char*, char**, int);
unsigned long long strtoull(const char*, char**, int);

int rand(void);
void srand(unsigned);
void qsort(void*, size_t, size_t, int (*)(const void*, const void*));
void* bsearch(const void*, const void*, size_t, size_t, int (*)(const void*, const void*));
__END_DECLS
