#pragma once

#include <sys/cdefs.h>

/* The flags as they stand in USR. */
#define FE_INVALID 0x02
#define FE_DIVBYZERO 0x04
#define FE_OVERFLOW 0x08
#define FE_UNDERFLOW 0x10
#define FE_INEXACT 0x20
#define FE_ALL_EXCEPT 0x3e

#define FE_TONEAREST 0
#define FE_TOWARDZERO 1
#define FE_DOWNWARD 2
#define FE_UPWARD 3

typedef unsigned fexcept_t;
typedef unsigned fenv_t;
#define FE_DFL_ENV ((const fenv_t*)-1)

__BEGIN_DECLS
int feclearexcept(int), feraiseexcept(int), fetestexcept(int);
int fegetexceptflag(fexcept_t*, int), fesetexceptflag(const fexcept_t*, int);
int fegetround(void), fesetround(int);
int fegetenv(fenv_t*), feholdexcept(fenv_t*), fesetenv(const fenv_t*), feupdateenv(const fenv_t*);
int feenableexcept(int), fedisableexcept(int), fegetexcept(void);
__END_DECLS
