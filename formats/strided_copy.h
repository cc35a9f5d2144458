/* Copies items that lie evenly apart. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, int64_t size) {
  for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, (size_t)size);
}

static inline void copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step,
                                int64_t count, int64_t size) {
  if (to_step == size && from_step == size) {
    memcpy(to, from, (size_t)(count * size));
    return;
  }
  switch (size) { /* a constant size makes each copy one move */
  case 1: copy_each(to, to_step, from, from_step, count, 1); break;
  case 2: copy_each(to, to_step, from, from_step, count, 2); break;
  case 4: copy_each(to, to_step, from, from_step, count, 4); break;
  case 8: copy_each(to, to_step, from, from_step, count, 8); break;
  default: copy_each(to, to_step, from, from_step, count, size);
  }
}
