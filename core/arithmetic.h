/* Small integer helpers. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Holds every int64 and every uint64. */
__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

static inline int64_t min64(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t clamp64(int64_t x, int64_t low, int64_t high) {
  return min64(max64(x, low), high);
}

static inline int64_t abs64(int64_t x) {
  return x < 0 ? -x : x;
}

/* For a >= 0 and b > 0. */
static inline int64_t divide_up(int64_t a, int64_t b) {
  return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple) {
  return divide_up(a, multiple) * multiple;
}

static inline int64_t gcd64(int64_t a, int64_t b) {
  while (b) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return abs64(a);
}

/* The bits that it takes to write x: 0 for 0. */
static inline int bit_length(uint64_t x) {
  return x ? 64 - __builtin_clzll(x) : 0;
}
