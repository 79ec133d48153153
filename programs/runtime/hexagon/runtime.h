#pragma once

// A program may bring its own version of any function here.
#define EXPORT __attribute__((weak))
#define EXPORT_AS(name, function) EXPORT __attribute__((alias(#function))) __typeof__(function) name

typedef void (*Function)(void);

enum { kRead = 63, kWrite = 64, kExitGroup = 94, kKill = 129, kGetProcessId = 172, kBreak = 214 };

static inline long system_call(long number, long first, long second, long third) {
  register long r6 __asm__("r6") = number;
  register long r0 __asm__("r0") = first;
  register long r1 __asm__("r1") = second;
  register long r2 __asm__("r2") = third;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
  return r0;
}
