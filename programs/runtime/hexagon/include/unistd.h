#pragma once

#include <sys/cdefs.h>
#include <sys/types.h>

__BEGIN_DECLS
ssize_t read(int, void*, size_t);
ssize_t write(int, const void*, size_t);
__NORETURN void _exit(int);
__END_DECLS
