#include "core/arena.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  SMALLEST_BLOCK = 16 << 10,
  LARGEST_BLOCK = 4 << 20,
  LARGE_ARRAY = 256 << 10, /* has a block to itself */
  FIRST_CAPACITY = 4
};

/* AddressSanitizer knows the bounds only of what malloc gave, so under it no block is shared. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { SHARES_BLOCKS = false };
#else
enum { SHARES_BLOCKS = true };
#endif

struct ArenaBlock {
  ArenaBlock *previous;
  alignas(max_align_t) char bytes[];
};

bool arena_try(Arena *arena, Error *error, void (*work)(void *context), void *context) {
  jmp_buf escape, *const outer_escape = arena->escape;
  Error *const outer_error = arena->error;
  volatile bool finished = false;
  arena->escape = &escape;
  arena->error = error;
  if (setjmp(escape) == 0) {
    work(context);
    finished = true;
  }
  arena->escape = outer_escape;
  arena->error = outer_error;
  return finished;
}

void arena_escape(Arena *arena) {
  longjmp(*arena->escape, 1);
}

void arena_fail(Arena *arena, Status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vformat(arena->error, status, format, arguments);
  va_end(arguments);
  arena_escape(arena);
}

void arena_fail_no_memory(Arena *arena) {
  (void)FAIL_NO_MEMORY(arena->error);
  arena_escape(arena);
}

void arena_free(Arena *arena) {
  for (ArenaBlock *block = arena->blocks, *previous; block; block = previous) {
    previous = block->previous;
    free(block);
  }
  *arena = (Arena){};
}

static char *add_block(Arena *arena, size_t size) {
  ArenaBlock *block = calloc(1, sizeof *block + size);
  if (!block) arena_fail_no_memory(arena);
  block->previous = arena->blocks;
  arena->blocks = block;
  arena->reserved += size;
  return block->bytes;
}

void *arena_array(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (ckd_mul(&bytes, count, size) || bytes > PTRDIFF_MAX / 2) arena_fail_no_memory(arena);
  if (!SHARES_BLOCKS || bytes >= LARGE_ARRAY) return add_block(arena, bytes);
  bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
    const size_t block =
        arena->reserved < LARGEST_BLOCK ? arena->reserved + SMALLEST_BLOCK : (size_t)LARGEST_BLOCK;
    if (bytes > block / 4) return add_block(arena, bytes);
    arena->next = add_block(arena, block);
    arena->end = arena->next + block;
  }
  arena->next += bytes;
  return arena->next - bytes;
}

void arena_discard(Arena *arena, void *array, size_t bytes) {
  if (bytes < LARGE_ARRAY) return;
  ArenaBlock **link = &arena->blocks;
  while ((*link)->bytes != array) link = &(*link)->previous;
  ArenaBlock *block = *link;
  *link = block->previous;
  free(block);
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
  void *copy = arena_array(arena, 1, size);
  return size ? memcpy(copy, data, size) : copy;
}

char *arena_substring(Arena *arena, const char *text, size_t length) {
  return memcpy(arena_array(arena, 1, length + 1), text, length);
}

char *arena_string(Arena *arena, const char *text) {
  return text ? arena_substring(arena, text, strlen(text)) : nullptr;
}

char *arena_printf(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = arena_array(arena, 1, size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t size) {
  if (!items) return arena_array(arena, FIRST_CAPACITY, size);
  const bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
  return full ? memcpy(arena_array(arena, 2 * count, size), items, count * size) : items;
}
