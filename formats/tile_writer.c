/* Gathers regions into tiles, and encodes each as soon as it is complete. */
#include <stdlib.h>
#include <string.h>

#include "formats/tile_pool.h"
#include "formats/tiles.h"

struct TileWriter {
  TilePool pool;
  Sink *sink;
  TileEncoder *encode;
};

TileWriter *tile_writer_create(Sink *sink, Dtype dtype, const Shape *shape, TileEncoder *encode,
                               Error *error) {
  TileWriter *writer = allocate(sizeof *writer, error);
  if (!writer) return nullptr;
  tile_layout_make(&writer->pool.layout, dtype, shape, sink->tile, (int64_t[MAX_RANK]){});
  tile_pool_start(&writer->pool);
  writer->sink = sink;
  writer->encode = encode;
  return writer;
}

/* Finds the piece's tile or starts it, as zeros unless the piece will fill it. */
static Tile *gathering_tile(TilePool *pool, const TilePiece *piece, Error *error) {
  pthread_mutex_lock(&pool->lock);
  Tile *tile = tile_pool_find(pool, piece->number);
  if (!tile && (tile = tile_pool_add(pool, piece->number, &piece->box, true, error)) &&
      window_count(&piece->part) < shape_count(&pool->layout.tile))
    memset(tile->data, 0, (size_t)pool->layout.tile_bytes);
  pthread_mutex_unlock(&pool->lock);
  return tile;
}

static bool encode_and_reuse(TileWriter *writer, const Window *box, Tile *tile, Error *error) {
  const bool ok = writer->encode(writer->sink, box, tile->data, error);
  pthread_mutex_lock(&writer->pool.lock);
  tile_forget(tile);
  TAILQ_INSERT_HEAD(&writer->pool.idle, tile, in_queue);
  pthread_mutex_unlock(&writer->pool.lock);
  return ok;
}

static bool write_piece(TileWriter *writer, const TilePiece *piece, const char *data,
                        Error *error) {
  if (tile_piece_lies_in_place(piece))
    return writer->encode(writer->sink, &piece->box, data + tile_piece_offset(piece), error);
  Tile *tile = gathering_tile(&writer->pool, piece, error);
  if (!tile) return false;
  tile_piece_write(piece, data, tile->data);
  pthread_mutex_lock(&writer->pool.lock);
  tile->pending -= window_count(&piece->part);
  const bool complete = tile->pending == 0;
  pthread_mutex_unlock(&writer->pool.lock);
  return !complete || encode_and_reuse(writer, &piece->box, tile, error);
}

bool tile_writer_write(TileWriter *writer, const Window *region, const void *data, Error *error) {
  TilePiece piece;
  tile_piece_first(&piece, &writer->pool.layout, region);
  do {
    if (!write_piece(writer, &piece, data, error)) return false;
  } while (tile_piece_next(&piece));
  return true;
}

bool tile_writer_flush(TileWriter *writer, Error *error) {
  for (int i = 0; i < TILE_BUCKETS; i++)
    for (Tile *tile; (tile = LIST_FIRST(&writer->pool.buckets[i]));) {
      Window box;
      tile_box(&writer->pool.layout, tile->number, &box);
      if (!encode_and_reuse(writer, &box, tile, error)) return false;
    }
  return true;
}

void tile_writer_free(TileWriter *writer) {
  if (!writer) return;
  tile_pool_end(&writer->pool);
  free(writer);
}
