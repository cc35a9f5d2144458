/* A string that grows, in an arena. */
#pragma once

#include "core/arena.h"

/* Start with `{arena}`. Once anything is added, `data` ends in a NUL. */
typedef struct Text {
  Arena *arena;
  char *data;
  size_t length, capacity;
} Text;

void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
