// Ending the program, and its other system calls.

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime.h"

// A user's linker script need not define these.
extern __attribute__((weak)) Function __fini_array_start[], __fini_array_end[];

EXPORT int errno;

static struct Handler {
  void (*function)(void*);
  void* argument;
} handlers[128];
static size_t handler_count;

EXPORT int __cxa_atexit(void (*function)(void*), void* argument, void* library) {
  if (handler_count == sizeof handlers / sizeof *handlers) return -1;
  handlers[handler_count++] = (struct Handler){function, argument};
  return 0;
}

EXPORT int atexit(void (*function)(void)) { return __cxa_atexit((void (*)(void*))function, NULL, NULL); }

EXPORT void exit(int status) {
  while (handler_count > 0) {
    const struct Handler handler = handlers[--handler_count];
    handler.function(handler.argument);
  }
  for (Function* destructor = __fini_array_end; destructor != __fini_array_start;) (*--destructor)();
  _exit(status);
}

EXPORT void _exit(int status) {
  system_call(kExitGroup, status, 0, 0);
  __builtin_trap();
}

EXPORT void _Exit(int status) { _exit(status); }

EXPORT void abort(void) {
  enum { kAbortSignal = 6 };
  system_call(kKill, system_call(kGetProcessId, 0, 0, 0), kAbortSignal, 0);
  __builtin_trap();
}

static ssize_t transfer(long call, int file, const void* bytes, size_t size) {
  const long result = system_call(call, file, (long)bytes, size);
  if (result < 0) errno = -result;
  return result < 0 ? -1 : result;
}

EXPORT ssize_t read(int file, void* bytes, size_t size) { return transfer(kRead, file, bytes, size); }
EXPORT ssize_t write(int file, const void* bytes, size_t size) { return transfer(kWrite, file, bytes, size); }
