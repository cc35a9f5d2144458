/* A hash table from byte strings to numbers, in one arena. */
#pragma once

#include "core/arena.h"

typedef struct TableEntry TableEntry;

/* All zeros is an empty table. */
typedef struct Table {
  TableEntry *entries;
  size_t count, capacity;
} Table;

/* The number stored under a key, or -1. */
int table_get(const Table *table, const void *key, size_t size);
/* Where the number under a key is, until the next call; a new key is copied, and holds -1. */
int *table_slot(Arena *arena, Table *table, const void *key, size_t size);

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);
