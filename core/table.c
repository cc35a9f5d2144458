#include "core/table.h"

#include <string.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL /* one library fewer to load at start */
#endif
#include <xxhash.h>

enum { FIRST_CAPACITY = 16 };

typedef struct Key {
  uint32_t size;
  char bytes[];
} Key;

struct TableEntry {
  const Key *key; /* null in a free entry */
  uint32_t hash;
  int number;
};

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

/* The entry that holds the key, or the free one where it belongs. */
static TableEntry *probe(const Table *table, const void *key, size_t size, uint32_t hash) {
  for (size_t at = hash;; at++) {
    TableEntry *entry = &table->entries[at & (table->capacity - 1)];
    if (!entry->key) return entry;
    if (entry->hash == hash && entry->key->size == size &&
        memcmp(entry->key->bytes, key, size) == 0)
      return entry;
  }
}

static void enlarge(Arena *arena, Table *table) {
  const size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
  TableEntry *entries = ARENA_NEW(arena, TableEntry, capacity);
  for (size_t i = 0; i < table->capacity; i++) {
    if (!table->entries[i].key) continue;
    size_t at = table->entries[i].hash;
    while (entries[at & (capacity - 1)].key) at++;
    entries[at & (capacity - 1)] = table->entries[i];
  }
  arena_discard(arena, table->entries, table->capacity * sizeof *entries);
  *table = (Table){entries, table->count, capacity};
}

int table_get(const Table *table, const void *key, size_t size) {
  if (table->count == 0) return -1;
  const TableEntry *entry = probe(table, key, size, (uint32_t)hash_bytes(key, size, 0));
  return entry->key ? entry->number : -1;
}

int *table_slot(Arena *arena, Table *table, const void *key, size_t size) {
  if (4 * table->count >= 3 * table->capacity) enlarge(arena, table);
  const uint32_t hash = (uint32_t)hash_bytes(key, size, 0);
  TableEntry *entry = probe(table, key, size, hash);
  if (!entry->key) {
    Key *copy = arena_array(arena, 1, sizeof *copy + size);
    copy->size = (uint32_t)size;
    memcpy(copy->bytes, key, size);
    *entry = (TableEntry){copy, hash, -1};
    table->count++;
  }
  return &entry->number;
}
