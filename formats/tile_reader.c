/* Reads regions from tiles, and keeps those that will be needed again. */
#include <stdlib.h>

#include "formats/tile_pool.h"
#include "formats/tiles.h"

enum { HISTORY = 1 << 20 };

/* Most runs read each element once, so few tiles are kept, and one that has been read through is
 * the first to be reused. Each tile that has to be decoded again earns the cache one more place. */
struct TileReader {
  TilePool pool;
  Source *source;
  TileDecoder *decode;
  int64_t places, most_places;
  pthread_cond_t decoded;
  bool rereads;
  uint8_t history[]; /* whether each tile, by its number modulo HISTORY, has been decoded */
};

TileReader *tile_reader_create(Source *source, TileDecoder *decode, int64_t cache_bytes,
                               Error *error) {
  enum { FIRST_BYTES = 8 << 20, MOST_PLACES = 64 * TILE_BUCKETS };
  TileLayout layout;
  tile_layout_make(&layout, source->dtype, &source->shape, source->tile, source->strides);
  TileReader *reader = allocate(sizeof *reader + (size_t)min64(layout.tile_count, HISTORY), error);
  if (!reader) return nullptr;
  reader->pool.layout = layout;
  tile_pool_start(&reader->pool);
  pthread_cond_init(&reader->decoded, nullptr);
  reader->source = source;
  reader->decode = decode;
  const int64_t place_bytes = layout.tile_bytes + (int64_t)sizeof(Tile);
  reader->most_places = min64(divide_up(cache_bytes, place_bytes), MOST_PLACES);
  reader->places = min64(FIRST_BYTES / place_bytes, reader->most_places);
  return reader;
}

static bool is_spent(const TileReader *reader, const Tile *tile) {
  return tile->number == NO_TILE || (tile->pending <= 0 && !reader->rereads);
}

static bool has_spent(const TileReader *reader) {
  return !TAILQ_EMPTY(&reader->pool.idle) && is_spent(reader, TAILQ_FIRST(&reader->pool.idle));
}

static void note_decoding(TileReader *reader, int64_t number) {
  uint8_t *decoded = &reader->history[number % HISTORY];
  reader->rereads |= *decoded;
  reader->places = min64(reader->places + *decoded, reader->most_places);
  *decoded = true;
}

static void release(TileReader *reader, Tile *tile) {
  if (--tile->users) return;
  if (is_spent(reader, tile))
    TAILQ_INSERT_HEAD(&reader->pool.idle, tile, in_queue);
  else
    TAILQ_INSERT_TAIL(&reader->pool.idle, tile, in_queue);
}

/* Called with the lock, which it drops for the decoding. */
static Tile *use_decoded(TileReader *reader, int64_t number, const Window *box, Error *error) {
  TilePool *pool = &reader->pool;
  Tile *tile =
      tile_pool_add(pool, number, box, pool->count >= reader->places || has_spent(reader), error);
  if (!tile) return nullptr;
  tile->users = 1;
  tile->decoding = true;
  pthread_mutex_unlock(&pool->lock);
  const bool ok = reader->decode(reader->source, box, tile->data, error);
  pthread_mutex_lock(&pool->lock);
  tile->decoding = false;
  pthread_cond_broadcast(&reader->decoded);
  if (ok) return tile;
  tile_forget(tile);
  release(reader, tile);
  return nullptr;
}

/* Decodes the first tile after `number` that nobody has, if there is room for it. A failure will be
 * met again by whoever needs that tile. */
static bool decode_ahead(TileReader *reader, int64_t number) {
  TilePool *pool = &reader->pool;
  const int64_t first = number - 1; /* which a slower thread may still be reading */
  const int64_t end = min64(first + reader->most_places, pool->layout.tile_count);
  while (number < end && tile_pool_find(pool, number)) number++;
  if (number >= end) return false;
  reader->places = max64(reader->places, number - first + 1);
  Window box;
  tile_box(&pool->layout, number, &box);
  reader->history[number % HISTORY] = true;
  Tile *tile = use_decoded(reader, number, &box, &(Error){});
  if (tile) release(reader, tile);
  return true;
}

/* Rather than wait for a tile that another thread is decoding, decodes one more. If the other
 * thread fails, the tile is gone. */
static Tile *use_cached(TileReader *reader, int64_t number) {
  TilePool *pool = &reader->pool;
  Tile *tile;
  for (bool first = true; (tile = tile_pool_find(pool, number)) && tile->decoding; first = false)
    if (!first || !decode_ahead(reader, number)) pthread_cond_wait(&reader->decoded, &pool->lock);
  if (tile && tile->users++ == 0) TAILQ_REMOVE(&pool->idle, tile, in_queue);
  return tile;
}

static bool read_piece(TileReader *reader, const TilePiece *piece, char *data, Error *error) {
  pthread_mutex_t *lock = &reader->pool.lock;
  pthread_mutex_lock(lock);
  Tile *tile = use_cached(reader, piece->number);
  if (!tile) note_decoding(reader, piece->number);
  const bool direct = !tile && !reader->rereads && tile_piece_lies_in_place(piece);
  if (!tile && !direct) tile = use_decoded(reader, piece->number, &piece->box, error);
  pthread_mutex_unlock(lock);
  if (direct)
    return reader->decode(reader->source, &piece->box, data + tile_piece_offset(piece), error);
  if (!tile) return false;
  tile_piece_read(piece, tile->data, data);
  pthread_mutex_lock(lock);
  tile->pending -= window_count(&piece->part);
  release(reader, tile);
  pthread_mutex_unlock(lock);
  return true;
}

bool tile_reader_read(TileReader *reader, const Window *region, void *data, Error *error) {
  TilePiece piece;
  tile_piece_first(&piece, &reader->pool.layout, region);
  do {
    if (!read_piece(reader, &piece, data, error)) return false;
  } while (tile_piece_next(&piece));
  return true;
}

void tile_reader_free(TileReader *reader) {
  if (!reader) return;
  tile_pool_end(&reader->pool);
  pthread_cond_destroy(&reader->decoded);
  free(reader);
}
