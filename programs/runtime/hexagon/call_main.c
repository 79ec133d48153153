#include <stdlib.h>

#include "runtime.h"

// A user's linker script need not define these.
extern __attribute__((weak)) Function __init_array_start[], __init_array_end[];

int main(int argc, char** argv, char** environment);

// The stack holds argc, then argv and the environment, each ending with a null.
EXPORT void __start_main(long* stack) {
  for (Function* constructor = __init_array_start; constructor != __init_array_end; ++constructor) (*constructor)();
  char** argv = (char**)(stack + 1);
  exit(main(stack[0], argv, argv + stack[0] + 1));
}
