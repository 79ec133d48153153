#include <fenv.h>

#include "runtime.h"

enum { kRoundingShift = 22, kEnableShift = 24 };
#define ROUNDING_FIELD (3u << kRoundingShift)
#define ALL_ENABLES ((unsigned)FE_ALL_EXCEPT << kEnableShift)
#define ENVIRONMENT (FE_ALL_EXCEPT | ROUNDING_FIELD | ALL_ENABLES)

static unsigned read_usr(void) {
  unsigned usr;
  __asm__ volatile("%0 = usr" : "=r"(usr));
  return usr;
}

// Returns the old USR.
static unsigned replace(unsigned fields, unsigned values) {
  const unsigned old = read_usr();
  __asm__ volatile("usr = %0" : : "r"((old & ~fields) | (values & fields)) : "usr");
  return old;
}

EXPORT int fetestexcept(int flags) { return read_usr() & flags & FE_ALL_EXCEPT; }
EXPORT int feclearexcept(int flags) { return replace(flags & FE_ALL_EXCEPT, 0), 0; }
EXPORT int feraiseexcept(int flags) { return replace(flags & FE_ALL_EXCEPT, FE_ALL_EXCEPT), 0; }
EXPORT int fegetexceptflag(fexcept_t* saved, int flags) { return *saved = fetestexcept(flags), 0; }
EXPORT int fesetexceptflag(const fexcept_t* saved, int flags) { return replace(flags & FE_ALL_EXCEPT, *saved), 0; }

EXPORT int fegetround(void) { return (read_usr() & ROUNDING_FIELD) >> kRoundingShift; }

EXPORT int fesetround(int mode) {
  if (mode < FE_TONEAREST || mode > FE_UPWARD) return -1;
  replace(ROUNDING_FIELD, mode << kRoundingShift);
  return 0;
}

EXPORT int fegetenv(fenv_t* saved) { return *saved = read_usr() & ENVIRONMENT, 0; }
EXPORT int fesetenv(const fenv_t* saved) { return replace(ENVIRONMENT, saved == FE_DFL_ENV ? 0 : *saved), 0; }
EXPORT int feholdexcept(fenv_t* saved) { return *saved = replace(FE_ALL_EXCEPT | ALL_ENABLES, 0) & ENVIRONMENT, 0; }

EXPORT int feupdateenv(const fenv_t* saved) {
  const int raised = fetestexcept(FE_ALL_EXCEPT);
  fesetenv(saved);
  return feraiseexcept(raised);
}

static int enables_in(unsigned usr) { return (usr & ALL_ENABLES) >> kEnableShift; }

EXPORT int fegetexcept(void) { return enables_in(read_usr()); }
EXPORT int feenableexcept(int flags) {
  return enables_in(replace((flags & FE_ALL_EXCEPT) << kEnableShift, ALL_ENABLES));
}
EXPORT int fedisableexcept(int flags) { return enables_in(replace((flags & FE_ALL_EXCEPT) << kEnableShift, 0)); }
