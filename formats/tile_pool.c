#include "formats/tile_pool.h"

#include <stdlib.h>

void tile_pool_start(TilePool *pool) {
  pthread_mutex_init(&pool->lock, nullptr);
  TAILQ_INIT(&pool->idle);
}

Tile *tile_pool_find(const TilePool *pool, int64_t number) {
  Tile *tile = LIST_FIRST(&pool->buckets[number % TILE_BUCKETS]);
  while (tile && tile->number != number) tile = LIST_NEXT(tile, in_bucket);
  return tile;
}

void tile_forget(Tile *tile) {
  if (tile->number != NO_TILE) LIST_REMOVE(tile, in_bucket);
  tile->number = NO_TILE;
}

Tile *tile_pool_add(TilePool *pool, int64_t number, const Window *box, bool reuse, Error *error) {
  Tile *tile = reuse ? TAILQ_FIRST(&pool->idle) : nullptr;
  if (tile) {
    TAILQ_REMOVE(&pool->idle, tile, in_queue);
    tile_forget(tile);
  } else {
    tile = allocate(sizeof *tile + (size_t)pool->layout.tile_bytes, error);
    if (!tile) return nullptr;
    pool->count++;
  }
  tile->number = number;
  tile->pending = window_count(box);
  LIST_INSERT_HEAD(&pool->buckets[tile->number % TILE_BUCKETS], tile, in_bucket);
  return tile;
}

void tile_pool_end(TilePool *pool) {
  for (Tile *tile = TAILQ_FIRST(&pool->idle), *next; tile; tile = next) {
    next = TAILQ_NEXT(tile, in_queue);
    if (tile->number == NO_TILE) free(tile);
  }
  for (int i = 0; i < TILE_BUCKETS; i++)
    for (Tile *tile = LIST_FIRST(&pool->buckets[i]), *next; tile; tile = next) {
      next = LIST_NEXT(tile, in_bucket);
      free(tile);
    }
  pthread_mutex_destroy(&pool->lock);
}
