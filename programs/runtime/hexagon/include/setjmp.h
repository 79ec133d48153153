#pragma once

#include <sys/cdefs.h>

typedef long long jmp_buf[8];

__BEGIN_DECLS
__attribute__((__returns_twice__)) int setjmp(jmp_buf);
__NORETURN void longjmp(jmp_buf, int);
__END_DECLS
