/* An arena owns everything that parsing, lowering or planning makes, and frees it all at once.
 *
 * Such work runs inside `arena_try`. Since it holds nothing else, any depth of it can give up with
 * `arena_fail`, and no caller in between has to check for errors or clean up. */
#pragma once

#include <setjmp.h>

#include "core/error.h"

typedef struct ArenaBlock ArenaBlock;

/* All zeros is an empty arena. */
typedef struct Arena {
  ArenaBlock *blocks;
  char *next, *end;
  size_t reserved;
  jmp_buf *escape;
  Error *error;
} Arena;

/* Calls `work`; false, with `error` filled in, if it failed. May be nested. */
bool arena_try(Arena *arena, Error *error, void (*work)(void *context), void *context);
[[noreturn]] void arena_fail(Arena *arena, Status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
[[noreturn]] void arena_fail_no_memory(Arena *arena);
/* Gives up with the error that is already in `arena->error`. */
[[noreturn]] void arena_escape(Arena *arena);
void arena_free(Arena *arena);

/* These may be called only inside `arena_try`. Memory is zeroed, and aligned for any type. */
void *arena_array(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_substring(Arena *arena, const char *text, size_t length);
char *arena_string(Arena *arena, const char *text); /* null gives null */
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Says that an array of so many bytes is no longer used. A large one is freed at once. */
void arena_discard(Arena *arena, void *array, size_t bytes);

/* Returns `items`, or a larger copy, with room for one more. The array must have grown from empty
 * through this function, which tells its capacity from its count. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

#define ARENA_NEW(arena, Type, count) ((Type *)arena_array(arena, (size_t)(count), sizeof(Type)))

/* Appends one item to a growing array, and yields its address. */
#define ARENA_PUSH(arena, items, count)                                                            \
  ((items) = arena_grow(arena, items, (size_t)(count), sizeof *(items)), &(items)[(count)++])
