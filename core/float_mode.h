/* Results must not depend on the rounding, flushing or traps that the caller's thread has set. */
#pragma once

#ifdef __x86_64__
#include <stdint.h>
#include <xmmintrin.h>

/* The two control words alone: fegetenv would cost a small run a third of its time. */
typedef struct FloatMode {
  unsigned vector;
  uint16_t x87;
} FloatMode;

enum { DEFAULT_VECTOR_MODE = 0x1f80, VECTOR_FLAGS = 0x3f, DEFAULT_X87_MODE = 0x37f };

static inline void set_x87_mode(uint16_t mode) {
  __asm__ volatile("fldcw %0" : : "m"(mode) : "memory");
}

/* Sets the default mode, and returns the one to restore. */
static inline FloatMode float_mode_enter(void) {
  FloatMode found = {_mm_getcsr(), 0};
  __asm__ volatile("fnstcw %0" : "=m"(found.x87));
  if ((found.vector & ~VECTOR_FLAGS) != DEFAULT_VECTOR_MODE) _mm_setcsr(DEFAULT_VECTOR_MODE);
  if (found.x87 != DEFAULT_X87_MODE) set_x87_mode(DEFAULT_X87_MODE);
  return found;
}

static inline void float_mode_leave(FloatMode found) {
  if (_mm_getcsr() != found.vector) _mm_setcsr(found.vector);
  if (found.x87 != DEFAULT_X87_MODE) set_x87_mode(found.x87);
}
#else
#include <fenv.h>

typedef fenv_t FloatMode;

static inline FloatMode float_mode_enter(void) {
  FloatMode found;
  fegetenv(&found);
  fesetenv(FE_DFL_ENV);
  return found;
}

static inline void float_mode_leave(FloatMode found) {
  fesetenv(&found);
}
#endif
