/* The tiles that are in memory, found by their numbers. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "core/error.h"
#include "formats/tile_layout.h"

enum { TILE_BUCKETS = 1021, NO_TILE = -1 };

typedef struct Tile {
  LIST_ENTRY(Tile) in_bucket;
  TAILQ_ENTRY(Tile) in_queue;
  int64_t number;  /* or NO_TILE, if it is in no bucket */
  int64_t pending; /* elements not yet read or written */
  int users;
  bool decoding;
  alignas(max_align_t) char data[];
} Tile;

/* The lock guards all but the tiles' data. */
typedef struct TilePool {
  TileLayout layout;
  pthread_mutex_t lock;
  int64_t count;
  LIST_HEAD(, Tile) buckets[TILE_BUCKETS];
  TAILQ_HEAD(, Tile) idle; /* tiles that may be reused, the least useful first */
} TilePool;

/* On a pool that is all zeros but for its layout. */
void tile_pool_start(TilePool *pool);
void tile_pool_end(TilePool *pool);

Tile *tile_pool_find(const TilePool *pool, int64_t number);
/* Gives a tile a place: that of the first idle tile if `reuse`, or else a new one. */
Tile *tile_pool_add(TilePool *pool, int64_t number, const Window *box, bool reuse, Error *error);
/* It can no longer be found, but keeps its memory. */
void tile_forget(Tile *tile);
