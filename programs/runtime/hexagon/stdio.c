// The three standard streams. Nothing stays buffered between calls, so a program that traps has lost no output.

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format.h"
#include "runtime.h"

struct __File {
  int descriptor;
};

static FILE streams[] = {{0}, {1}, {2}};
EXPORT FILE *stdin = &streams[0], *stdout = &streams[1], *stderr = &streams[2];

// These make the system calls themselves, because a program may use the names `read` and `write` for its own ends.
static size_t transfer(long call, int file, const void* bytes, size_t size) {
  size_t done = 0;
  for (long step; done < size && (step = system_call(call, file, (long)bytes + done, size - done)) > 0;) done += step;
  return done;
}

int __write_all(int file, const void* bytes, size_t size) {
  return transfer(kWrite, file, bytes, size) == size ? 0 : EOF;
}

EXPORT size_t fwrite(const void* items, size_t size, size_t count, FILE* stream) {
  return size == 0 ? 0 : transfer(kWrite, stream->descriptor, items, size * count) / size;
}

EXPORT size_t fread(void* items, size_t size, size_t count, FILE* stream) {
  return size == 0 ? 0 : transfer(kRead, stream->descriptor, items, size * count) / size;
}

EXPORT int fflush(FILE* stream) { return 0; }
EXPORT int fputs(const char* text, FILE* stream) { return __write_all(stream->descriptor, text, strlen(text)); }
EXPORT int fputc(int character, FILE* stream) {
  return __write_all(stream->descriptor, &(char){character}, 1) ?: (uint8_t)character;
}
EXPORT int putc(int character, FILE* stream) { return fputc(character, stream); }
EXPORT int putchar(int character) { return fputc(character, stdout); }
EXPORT int puts(const char* text) { return fputs(text, stdout) ?: fputc('\n', stdout); }

EXPORT int fgetc(FILE* stream) {
  uint8_t character;
  return fread(&character, 1, 1, stream) == 1 ? character : EOF;
}

EXPORT int getc(FILE* stream) { return fgetc(stream); }
EXPORT int getchar(void) { return fgetc(stdin); }

EXPORT char* fgets(char* line, int size, FILE* stream) {
  int length = 0;
  for (int character = 0; length < size - 1 && character != '\n' && (character = fgetc(stream)) != EOF;)
    line[length++] = character;
  if (length == 0) return NULL;
  line[length] = 0;
  return line;
}

EXPORT int vfprintf(FILE* stream, const char* format, va_list arguments) {
  char buffer[256];
  struct Sink sink = {buffer, sizeof buffer, stream->descriptor};
  const int length = __format(&sink, format, arguments);
  return __write_all(sink.file, buffer, sink.used) ?: length;
}

EXPORT int vsnprintf(char* text, size_t size, const char* format, va_list arguments) {
  struct Sink sink = {text, size == 0 ? 0 : size - 1, -1};
  const int length = __format(&sink, format, arguments);
  if (size != 0) text[sink.used] = 0;
  return length;
}

EXPORT int vprintf(const char* format, va_list arguments) { return vfprintf(stdout, format, arguments); }
EXPORT int vsprintf(char* text, const char* format, va_list arguments) {
  return vsnprintf(text, SIZE_MAX, format, arguments);
}

#define FORWARD(call)          \
  va_list arguments;           \
  va_start(arguments, format); \
  const int length = call;     \
  va_end(arguments);           \
  return length

EXPORT int printf(const char* format, ...) { FORWARD(vfprintf(stdout, format, arguments)); }
EXPORT int fprintf(FILE* stream, const char* format, ...) { FORWARD(vfprintf(stream, format, arguments)); }
EXPORT int sprintf(char* text, const char* format, ...) { FORWARD(vsnprintf(text, SIZE_MAX, format, arguments)); }
EXPORT int snprintf(char* text, size_t size, const char* format, ...) {
  FORWARD(vsnprintf(text, size, format, arguments));
}

EXPORT void __assert_fail(const char* condition, const char* file, int line, const char* function) {
  fprintf(stderr, "%s:%d: %s: assertion failed: %s\n", file, line, function, condition);
  abort();
}
