#include "core/text.h"

#include <stdio.h>
#include <string.h>

void text_printf(Text *text, const char *format, ...) {
  for (;;) {
    const size_t room = text->capacity - text->length;
    va_list arguments;
    va_start(arguments, format);
    const size_t length =
        (size_t)vsnprintf(room ? text->data + text->length : nullptr, room, format, arguments);
    va_end(arguments);
    if (length < room) {
      text->length += length;
      return;
    }
    text->capacity = 2 * (text->capacity + length) + 1;
    char *larger = arena_array(text->arena, text->capacity, 1);
    text->data = text->length ? memcpy(larger, text->data, text->length) : larger;
  }
}
