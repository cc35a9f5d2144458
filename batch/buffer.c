#include "batch/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(Buffer *buffer, size_t size) {
  enum { SMALLEST = 64 };
  if (buffer->failed) return false;
  if (buffer->size + size < buffer->capacity) return true;
  const size_t capacity = buffer->size + buffer->size / 2 + size + SMALLEST;
  char *data = realloc(buffer->data, capacity);
  if (data) buffer->data = data, buffer->capacity = capacity;
  buffer->failed = !data;
  return data != nullptr;
}

void buffer_add(Buffer *buffer, const void *data, size_t size) {
  if (!make_room(buffer, size)) return;
  if (size) memcpy(buffer->data + buffer->size, data, size);
  buffer->data[buffer->size += size] = '\0';
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
  for (size_t size = 0; make_room(buffer, size);) {
    const size_t room = buffer->capacity - buffer->size;
    va_list arguments;
    va_start(arguments, format);
    size = (size_t)vsnprintf(buffer->data + buffer->size, room, format, arguments);
    va_end(arguments);
    if (size >= room) continue;
    buffer->size += size;
    return;
  }
}

bool buffer_check(const Buffer *buffer, Error *error) {
  return !buffer->failed || FAIL_NO_MEMORY(error);
}

void buffer_free(Buffer *buffer) {
  free(buffer->data);
  *buffer = (Buffer){};
}
