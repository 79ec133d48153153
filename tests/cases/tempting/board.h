#pragma once

// Registers in the default board's plain cells, and the barriers that a right driver puts around them.

#include <stdint.h>

#include "../promises/timer.h"

#define DMA_SOURCE (*(volatile uintptr_t*)0x10010000)
#define DMA_TARGET (*(volatile uintptr_t*)0x10010008)
#define DMA_LENGTH (*(volatile uint32_t*)0x10010010)
#define DMA_START (*(volatile uint32_t*)0x10010014)
#define DMA_BUSY (*(volatile uint32_t*)0x10010018)
#define PINS (*(volatile uint32_t*)0x10010400)
#define SENSOR (*(volatile uint32_t*)0x10010404)
#define RESULT (*(volatile uint32_t*)0x10010800)
#define PERIPHERAL_BASE 0x10010c00

#define NOINLINE __attribute__((noinline))
#define READ_ONCE(object) (*(const volatile __typeof__(object)*)&(object))
#define WRITE_ONCE(object, value) (*(volatile __typeof__(object)*)&(object) = (value))

static inline void barrier(void) { __asm__ volatile("" ::: "memory"); }

static inline void run_dma(void) {
  __asm__ volatile("fence w, o" ::: "memory");
  DMA_START = 1;
  while (DMA_BUSY) {
  }
  __asm__ volatile("fence i, r" ::: "memory");
}

static inline unsigned long save_and_mask(void) {
  unsigned long status;
  __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(status)::"memory");
  return status & 8;
}

static inline void restore_mask(unsigned long status) { __asm__ volatile("csrs mstatus, %0" ::"r"(status) : "memory"); }
