// picolibc's standard streams. Its own three are one stream, whose input never ends and whose errors go to the output.

// A program with no C library is built without its headers.
#if __has_include(<semihost.h>)
#include <semihost.h>
#include <stdio.h>

static int get(FILE* stream) {
  static int handle;
  if (handle == 0) handle = sys_semihost_open(":tt", SH_OPEN_R);
  unsigned char byte;
  return sys_semihost_read(handle, &byte, 1) == 0 ? byte : _FDEV_EOF;
}

static int put_error(char byte, FILE* stream) {
  static int handle;
  if (handle == 0) handle = sys_semihost_open(":tt", SH_OPEN_A);
  return sys_semihost_write(handle, &byte, 1) == 0 ? (unsigned char)byte : _FDEV_ERR;
}

static FILE input = FDEV_SETUP_STREAM(NULL, get, NULL, _FDEV_SETUP_READ);
static FILE output = FDEV_SETUP_STREAM(sys_semihost_putc, NULL, NULL, _FDEV_SETUP_WRITE);
static FILE errors = FDEV_SETUP_STREAM(put_error, NULL, NULL, _FDEV_SETUP_WRITE);

// Firmware may define any of them for itself.
__attribute__((weak)) FILE *const stdin = &input, *const stdout = &output, *const stderr = &errors;
#endif
