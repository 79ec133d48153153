#pragma once

#include <sys/cdefs.h>

#define ENOMEM 12
#define EINVAL 22
#define EDOM 33
#define ERANGE 34

__BEGIN_DECLS
extern int errno;
__END_DECLS
