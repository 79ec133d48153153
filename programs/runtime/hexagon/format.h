#pragma once

#include <stdarg.h>
#include <stddef.h>

// Where formatted text goes. With a `file` of -1, what does not fit the buffer is only counted.
struct Sink {
  char* buffer;
  size_t capacity;
  int file;
  size_t used;
  size_t total;
};

// Returns the length of the whole text. What is still in the buffer is left there.
int __format(struct Sink* sink, const char* format, va_list arguments);
// Returns EOF if it could not write everything.
int __write_all(int file, const void* bytes, size_t size);
