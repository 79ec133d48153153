#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <sys/cdefs.h>

#define EOF (-1)
#define BUFSIZ 1024

typedef struct __File FILE;

__BEGIN_DECLS
extern FILE *stdin, *stdout, *stderr;

int printf(const char*, ...), vprintf(const char*, va_list);
int fprintf(FILE*, const char*, ...), vfprintf(FILE*, const char*, va_list);
int sprintf(char*, const char*, ...), vsprintf(char*, const char*, va_list);
int snprintf(char*, size_t, const char*, ...), vsnprintf(char*, size_t, const char*, va_list);

int fputc(int, FILE*), putc(int, FILE*), putchar(int), fputs(const char*, FILE*), puts(const char*), fflush(FILE*);
size_t fwrite(const void*, size_t, size_t, FILE*);

int fgetc(FILE*), getc(FILE*), getchar(void);
char* fgets(char*, int, FILE*);
size_t fread(void*, size_t, size_t, FILE*);
__END_DECLS
