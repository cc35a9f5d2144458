/* Bytes that grow at their end. Unlike an array in an arena, it leaves no smaller copies behind. */
#pragma once

#include "core/error.h"

/* All zeros is an empty one. Once it has run out of memory it takes nothing more. */
typedef struct Buffer {
  char *data;
  size_t size, capacity;
  bool failed;
} Buffer;

void buffer_add(Buffer *buffer, const void *data, size_t size);
/* Adds no NUL, but leaves one after the end. */
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether it has all that was added. */
bool buffer_check(const Buffer *buffer, Error *error);
void buffer_free(Buffer *buffer);
