#include "formats/tiles.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "core/walk.h"

enum { BUCKETS = 1021, HISTORY = 1 << 20, NO_TILE = -1 };

/* ---- Where regions meet tiles ---------------------------------------------------------------- */

typedef struct Layout {
  Shape shape, tile;
  int64_t element_size, tile_bytes, tile_count;
  int order[MAX_RANK]; /* of the axes in a tile and in a region, outermost first */
  int64_t tile_strides[MAX_RANK];
} Layout;

static void lay_out(Layout *layout, Dtype dtype, const Shape *shape, const int64_t *tile,
                    const int64_t *strides) {
  layout->shape = layout->tile = *shape;
  layout->tile_count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    layout->tile.dims[axis] = tile[axis] ? tile[axis] : max64(shape->dims[axis], 1);
    layout->tile_count *= divide_up(shape->dims[axis], layout->tile.dims[axis]);
  }
  layout->element_size = dtype_size(dtype);
  layout->tile_bytes = shape_count(&layout->tile) * layout->element_size;
  strides_order(shape->rank, strides, layout->order);
  strides_in_order(&layout->tile, layout->element_size, layout->order, layout->tile_strides);
}

static void box_of_tile(const Layout *layout, int64_t number, Window *box) {
  box->rank = layout->shape.rank;
  for (int axis = box->rank - 1; axis >= 0; axis--) {
    const int64_t size = layout->tile.dims[axis], end = layout->shape.dims[axis];
    const int64_t across = divide_up(end, size), start = number % across * size;
    box->axes[axis] = (Range){start, min64(start + size, end), 1};
    number /= across;
  }
}

/* The part of a region that lies in one tile. */
typedef struct Piece {
  const Layout *layout;
  const Window *region;
  int64_t region_strides[MAX_RANK];
  Window part, box;
  int64_t number; /* of the tile */
} Piece;

static void start_axis(Piece *piece, int axis, int64_t start) {
  const Range range = piece->region->axes[axis];
  const int64_t size = piece->layout->tile.dims[axis], first = start / size * size;
  const int64_t end = min64(first + size, piece->layout->shape.dims[axis]);
  piece->box.axes[axis] = (Range){first, end, 1};
  piece->part.axes[axis] = (Range){start, min64(end, range.end), range.step};
}

static void number_tile(Piece *piece) {
  const Layout *layout = piece->layout;
  piece->number = 0;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    const int64_t size = layout->tile.dims[axis];
    piece->number *= divide_up(layout->shape.dims[axis], size);
    piece->number += piece->box.axes[axis].start / size;
  }
}

static void first_piece(Piece *piece, const Layout *layout, const Window *region) {
  Shape shape;
  window_shape(region, &shape);
  strides_in_order(&shape, layout->element_size, layout->order, piece->region_strides);
  piece->layout = layout;
  piece->region = region;
  piece->part.rank = piece->box.rank = region->rank;
  for (int axis = 0; axis < region->rank; axis++) start_axis(piece, axis, region->axes[axis].start);
  number_tile(piece);
}

/* Passes over the tiles that a step leaps. */
static bool next_piece(Piece *piece) {
  for (int level = piece->region->rank - 1; level >= 0; level--) {
    const int axis = piece->layout->order[level];
    const Range range = piece->region->axes[axis], part = piece->part.axes[axis];
    const int64_t next = part.start + range_count(part) * range.step;
    start_axis(piece, axis, next < range.end ? next : range.start);
    if (next >= range.end) continue;
    number_tile(piece);
    return true;
  }
  return false;
}

static int64_t offset_in_region(const Piece *piece) {
  int64_t offset = 0;
  for (int axis = 0; axis < piece->part.rank; axis++) {
    const Range range = piece->region->axes[axis];
    offset +=
        (piece->part.axes[axis].start - range.start) / range.step * piece->region_strides[axis];
  }
  return offset;
}

/* Whether the region holds the tile just as it is stored, so that it needs no copy. */
static bool lies_in_place(const Piece *piece) {
  const Layout *layout = piece->layout;
  for (int axis = 0; axis < piece->part.rank; axis++) {
    const int64_t size = layout->tile.dims[axis];
    if (range_count(piece->part.axes[axis]) != size ||
        (size > 1 && piece->region_strides[axis] != layout->tile_strides[axis]))
      return false;
  }
  return true;
}

enum { TO, FROM, SIDES };

static inline void copy_elements(char *to, const char *from, int64_t count, const int64_t *steps,
                                 int64_t size) {
  for (int64_t i = 0; i < count; i++)
    memcpy(to + i * steps[TO], from + i * steps[FROM], (size_t)size);
}

static void copy_row(char *to, const char *from, int64_t count, const int64_t *steps,
                     int64_t size) {
  if (steps[TO] == size && steps[FROM] == size) {
    memcpy(to, from, (size_t)(count * size));
    return;
  }
  switch (size) { /* a constant size makes each copy one move */
  case 1: copy_elements(to, from, count, steps, 1); break;
  case 2: copy_elements(to, from, count, steps, 2); break;
  case 4: copy_elements(to, from, count, steps, 4); break;
  default: copy_elements(to, from, count, steps, size);
  }
}

/* One of `to` and `from` is the tile, as `tile_side` says, and the other the region. */
static void copy_piece(const Piece *piece, char *to, const char *from, int tile_side) {
  const Layout *layout = piece->layout;
  int64_t offsets[SIDES] = {0}, strides[MAX_RANK * SIDES], index[MAX_RANK] = {0};
  Walk walk = {piece->part.rank, SIDES, NO_AXIS, .offsets = offsets, .strides = strides};
  offsets[!tile_side] = offset_in_region(piece);
  for (int level = 0; level < walk.rank; level++) {
    const int axis = layout->order[level];
    const Range part = piece->part.axes[axis];
    walk.counts[level] = range_count(part);
    offsets[tile_side] += (part.start - piece->box.axes[axis].start) * layout->tile_strides[axis];
    walk_strides(&walk, level)[tile_side] = part.step * layout->tile_strides[axis];
    walk_strides(&walk, level)[!tile_side] = piece->region_strides[axis];
  }
  walk_collapse(&walk);
  const int64_t *rows = walk_strides(&walk, walk.rank - 2), *steps = rows + SIDES;
  do {
    for (int64_t row = 0; row < walk.counts[walk.rank - 2]; row++)
      copy_row(to + offsets[TO] + row * rows[TO], from + offsets[FROM] + row * rows[FROM],
               walk.counts[walk.rank - 1], steps, layout->element_size);
  } while (walk_next_slice(&walk, index));
}

/* ---- Tiles in memory ------------------------------------------------------------------------- */

typedef struct Tile {
  LIST_ENTRY(Tile) in_bucket;
  TAILQ_ENTRY(Tile) in_queue;
  int64_t number;  /* or NO_TILE, if it is in no bucket */
  int64_t pending; /* elements not yet read or written */
  int users;
  bool decoding;
  _Alignas(max_align_t) char data[];
} Tile;

/* The lock guards all but the tiles' data. */
typedef struct Pool {
  Layout layout;
  pthread_mutex_t lock;
  int64_t count;
  LIST_HEAD(, Tile) buckets[BUCKETS];
  TAILQ_HEAD(, Tile) idle; /* tiles that may be reused, the least useful first */
} Pool;

static void pool_start(Pool *pool) {
  pthread_mutex_init(&pool->lock, NULL);
  TAILQ_INIT(&pool->idle);
}

static Tile *pool_find(const Pool *pool, int64_t number) {
  Tile *tile = LIST_FIRST(&pool->buckets[number % BUCKETS]);
  while (tile && tile->number != number) tile = LIST_NEXT(tile, in_bucket);
  return tile;
}

static void forget(Tile *tile) {
  if (tile->number != NO_TILE) LIST_REMOVE(tile, in_bucket);
  tile->number = NO_TILE;
}

/* Gives a tile a place: that of the first idle tile if `reuse`, or else a new one. */
static Tile *pool_add(Pool *pool, int64_t number, const Window *box, bool reuse, Error *error) {
  Tile *tile = reuse ? TAILQ_FIRST(&pool->idle) : NULL;
  if (tile) {
    TAILQ_REMOVE(&pool->idle, tile, in_queue);
    forget(tile);
  } else {
    tile = allocate(sizeof *tile + (size_t)pool->layout.tile_bytes, error);
    if (!tile) return NULL;
    pool->count++;
  }
  tile->number = number;
  tile->pending = window_count(box);
  LIST_INSERT_HEAD(&pool->buckets[tile->number % BUCKETS], tile, in_bucket);
  return tile;
}

static void pool_end(Pool *pool) {
  for (Tile *tile = TAILQ_FIRST(&pool->idle), *next; tile; tile = next) {
    next = TAILQ_NEXT(tile, in_queue);
    if (tile->number == NO_TILE) free(tile);
  }
  for (int i = 0; i < BUCKETS; i++)
    for (Tile *tile = LIST_FIRST(&pool->buckets[i]), *next; tile; tile = next) {
      next = LIST_NEXT(tile, in_bucket);
      free(tile);
    }
  pthread_mutex_destroy(&pool->lock);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* Most runs read each element once, so few tiles are kept, and one that has been read through is
 * the first to be reused. Each tile that has to be decoded again earns the cache one more place. */
struct TileReader {
  Pool pool;
  Source *source;
  TileDecoder *decode;
  int64_t places, most_places;
  pthread_cond_t decoded;
  bool rereads;
  uint8_t history[]; /* whether each tile, by its number modulo HISTORY, has been decoded */
};

TileReader *tile_reader_create(Source *source, TileDecoder *decode, int64_t cache_bytes,
                               Error *error) {
  enum { FIRST_BYTES = 8 << 20, MOST_PLACES = 64 * BUCKETS };
  Layout layout;
  lay_out(&layout, source->dtype, &source->shape, source->tile, source->strides);
  TileReader *reader = allocate(sizeof *reader + (size_t)min64(layout.tile_count, HISTORY), error);
  if (!reader) return NULL;
  reader->pool.layout = layout;
  pool_start(&reader->pool);
  pthread_cond_init(&reader->decoded, NULL);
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
  Pool *pool = &reader->pool;
  Tile *tile =
      pool_add(pool, number, box, pool->count >= reader->places || has_spent(reader), error);
  if (!tile) return NULL;
  tile->users = 1;
  tile->decoding = true;
  pthread_mutex_unlock(&pool->lock);
  const bool ok = reader->decode(reader->source, box, tile->data, error);
  pthread_mutex_lock(&pool->lock);
  tile->decoding = false;
  pthread_cond_broadcast(&reader->decoded);
  if (ok) return tile;
  forget(tile);
  release(reader, tile);
  return NULL;
}

/* Decodes the first tile after `number` that nobody has, if there is room for it. A failure will be
 * met again by whoever needs that tile. */
static bool decode_ahead(TileReader *reader, int64_t number) {
  Pool *pool = &reader->pool;
  const int64_t first = number - 1; /* which a slower thread may still be reading */
  const int64_t end = min64(first + reader->most_places, pool->layout.tile_count);
  while (number < end && pool_find(pool, number)) number++;
  if (number >= end) return false;
  reader->places = max64(reader->places, number - first + 1);
  Window box;
  box_of_tile(&pool->layout, number, &box);
  reader->history[number % HISTORY] = true;
  Tile *tile = use_decoded(reader, number, &box, &(Error){0});
  if (tile) release(reader, tile);
  return true;
}

/* Rather than wait for a tile that another thread is decoding, decodes one more. If the other
 * thread fails, the tile is gone. */
static Tile *use_cached(TileReader *reader, int64_t number) {
  Pool *pool = &reader->pool;
  Tile *tile;
  for (bool first = true; (tile = pool_find(pool, number)) && tile->decoding; first = false)
    if (!first || !decode_ahead(reader, number)) pthread_cond_wait(&reader->decoded, &pool->lock);
  if (tile && tile->users++ == 0) TAILQ_REMOVE(&pool->idle, tile, in_queue);
  return tile;
}

static bool read_piece(TileReader *reader, const Piece *piece, char *data, Error *error) {
  pthread_mutex_t *lock = &reader->pool.lock;
  pthread_mutex_lock(lock);
  Tile *tile = use_cached(reader, piece->number);
  if (!tile) note_decoding(reader, piece->number);
  const bool direct = !tile && !reader->rereads && lies_in_place(piece);
  if (!tile && !direct) tile = use_decoded(reader, piece->number, &piece->box, error);
  pthread_mutex_unlock(lock);
  if (direct)
    return reader->decode(reader->source, &piece->box, data + offset_in_region(piece), error);
  if (!tile) return false;
  copy_piece(piece, data, tile->data, FROM);
  pthread_mutex_lock(lock);
  tile->pending -= window_count(&piece->part);
  release(reader, tile);
  pthread_mutex_unlock(lock);
  return true;
}

bool tile_reader_read(TileReader *reader, const Window *region, void *data, Error *error) {
  Piece piece;
  first_piece(&piece, &reader->pool.layout, region);
  do {
    if (!read_piece(reader, &piece, data, error)) return false;
  } while (next_piece(&piece));
  return true;
}

void tile_reader_free(TileReader *reader) {
  if (!reader) return;
  pool_end(&reader->pool);
  pthread_cond_destroy(&reader->decoded);
  free(reader);
}

/* ---- Writing --------------------------------------------------------------------------------- */

struct TileWriter {
  Pool pool;
  Sink *sink;
  TileEncoder *encode;
};

TileWriter *tile_writer_create(Sink *sink, Dtype dtype, const Shape *shape, TileEncoder *encode,
                               Error *error) {
  TileWriter *writer = allocate(sizeof *writer, error);
  if (!writer) return NULL;
  lay_out(&writer->pool.layout, dtype, shape, sink->tile, (int64_t[MAX_RANK]){0});
  pool_start(&writer->pool);
  writer->sink = sink;
  writer->encode = encode;
  return writer;
}

/* Finds the piece's tile or starts it, as zeros unless the piece will fill it. */
static Tile *gathering_tile(Pool *pool, const Piece *piece, Error *error) {
  pthread_mutex_lock(&pool->lock);
  Tile *tile = pool_find(pool, piece->number);
  if (!tile && (tile = pool_add(pool, piece->number, &piece->box, true, error)) &&
      window_count(&piece->part) < shape_count(&pool->layout.tile))
    memset(tile->data, 0, (size_t)pool->layout.tile_bytes);
  pthread_mutex_unlock(&pool->lock);
  return tile;
}

static bool encode_and_reuse(TileWriter *writer, const Window *box, Tile *tile, Error *error) {
  const bool ok = writer->encode(writer->sink, box, tile->data, error);
  pthread_mutex_lock(&writer->pool.lock);
  forget(tile);
  TAILQ_INSERT_HEAD(&writer->pool.idle, tile, in_queue);
  pthread_mutex_unlock(&writer->pool.lock);
  return ok;
}

static bool write_piece(TileWriter *writer, const Piece *piece, const char *data, Error *error) {
  if (lies_in_place(piece))
    return writer->encode(writer->sink, &piece->box, data + offset_in_region(piece), error);
  Tile *tile = gathering_tile(&writer->pool, piece, error);
  if (!tile) return false;
  copy_piece(piece, tile->data, data, TO);
  pthread_mutex_lock(&writer->pool.lock);
  tile->pending -= window_count(&piece->part);
  const bool complete = tile->pending == 0;
  pthread_mutex_unlock(&writer->pool.lock);
  return !complete || encode_and_reuse(writer, &piece->box, tile, error);
}

bool tile_writer_write(TileWriter *writer, const Window *region, const void *data, Error *error) {
  Piece piece;
  first_piece(&piece, &writer->pool.layout, region);
  do {
    if (!write_piece(writer, &piece, data, error)) return false;
  } while (next_piece(&piece));
  return true;
}

bool tile_writer_flush(TileWriter *writer, Error *error) {
  for (int i = 0; i < BUCKETS; i++)
    for (Tile *tile; (tile = LIST_FIRST(&writer->pool.buckets[i]));) {
      Window box;
      box_of_tile(&writer->pool.layout, tile->number, &box);
      if (!encode_and_reuse(writer, &box, tile, error)) return false;
    }
  return true;
}

void tile_writer_free(TileWriter *writer) {
  if (!writer) return;
  pool_end(&writer->pool);
  free(writer);
}
