#pragma once

#include <sys/cdefs.h>

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#define M_E 2.7182818284590452354
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4

#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)

typedef float float_t;
typedef double double_t;

/* There are no transcendental functions. */
__BEGIN_DECLS
double ceil(double), fabs(double), floor(double), nearbyint(double), rint(double), round(double), sqrt(double),
    trunc(double);
double copysign(double, double), fmax(double, double), fmin(double, double), fmod(double, double),
    fma(double, double, double);
double frexp(double, int*), ldexp(double, int), modf(double, double*), scalbn(double, int);

float ceilf(float), fabsf(float), floorf(float), nearbyintf(float), rintf(float), roundf(float), sqrtf(float),
    truncf(float);
float copysignf(float, float), fmaxf(float, float), fminf(float, float), fmodf(float, float), fmaf(float, float, float);
float frexpf(float, int*), ldexpf(float, int), scalbnf(float, int);

long lrint(double), lrintf(float), lround(double), lroundf(float);
long long llrint(double), llrintf(float), llround(double), llroundf(float);
__END_DECLS
