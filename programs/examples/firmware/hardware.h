#pragma once

#include <stdint.h>

#define READ_ONCE(x) (*(const volatile __typeof__(x)*)&(x))
#define BARRIER() __asm__ volatile("" ::: "memory")

struct dma {
  volatile uint32_t source, length, start, status;
};
#define DMA ((struct dma*)0x40000000)

#define MTIME (*(volatile uint32_t*)0x0200bff8)
#define MTIMECMP ((volatile uint32_t*)0x02004000)

// With -DFAULTY, the flag that the timer sets is a plain variable.
#ifdef FAULTY
#define SHARED
#else
#define SHARED volatile
#endif

#ifdef __cplusplus
extern "C" {
#endif

extern SHARED int tick;
extern uint32_t uptime;
void timer_start(void);

#ifdef __cplusplus
}
#endif
