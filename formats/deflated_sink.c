#include "formats/deflated_sink.h"

#include <stdatomic.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "formats/tiles.h"

enum {
  SLAB_BYTES = 256 << 10,
  FLUSH_BYTES = 16, /* what deflateBound leaves out */
  MEMORY_LEVEL = 8  /* zlib's default */
};

struct DeflatedSink {
  Sink sink; /* for the tile writer */
  const SinkRequest *request;
  OutputFile *scratch;
  _Atomic int64_t *end;
  TileWriter *slabs;
  int64_t piece_count; /* the header, the slabs, and an empty last block */
  Piece *pieces;
};

static bool deflate_piece(DeflatedSink *sink, int64_t number, const void *data, int64_t size,
                          Error *error) {
  z_stream stream = {.next_in = data, .avail_in = (uInt)size};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return FAIL_NO_MEMORY(error);
  stream.avail_out = (uInt)deflateBound(&stream, (uLong)size) + FLUSH_BYTES;
  unsigned char *packed = stream.next_out = malloc(stream.avail_out);
  if (packed) deflate(&stream, number == sink->piece_count - 1 ? Z_FINISH : Z_SYNC_FLUSH);
  const int64_t stored_size = (int64_t)stream.total_out;
  deflateEnd(&stream);
  if (!packed) return FAIL_NO_MEMORY(error);
  const int64_t offset = atomic_fetch_add(sink->end, stored_size);
  sink->pieces[number] = (Piece){offset, stored_size, size, (uint32_t)crc32(0, data, (uInt)size)};
  const bool written = output_file_write(sink->scratch, offset, packed, stored_size, error);
  free(packed);
  return written;
}

/* The last slab of a variable-length tensor ends before its box does. */
static bool deflate_slab(Sink *base, const Window *box, const void *slab, Error *error) {
  DeflatedSink *sink = (DeflatedSink *)base;
  const Shape *shape = &sink->request->shape;
  int64_t number = 0, size = dtype_size(sink->request->dtype);
  for (int axis = 0; axis < shape->rank; axis++) {
    const Range range = box->axes[axis];
    number =
        number * divide_up(shape->dims[axis], base->tile[axis]) + range.start / base->tile[axis];
    size *= min64(range.end, shape->dims[axis]) - range.start;
  }
  return deflate_piece(sink, 1 + number, slab, size, error);
}

/* Slabs are tiles whose bytes follow each other. Gives their number. */
static int64_t choose_slabs(const SinkRequest *request, int64_t *tile) {
  int64_t room = SLAB_BYTES / dtype_size(request->dtype), count = 1;
  for (int axis = request->shape.rank - 1; axis >= 0; axis--) {
    const int64_t size = max64(request->shape.dims[axis], 1);
    tile[axis] = clamp64(room, 1, size);
    count *= divide_up(size, tile[axis]);
    room /= size;
  }
  return count;
}

DeflatedSink *deflated_sink_create(const SinkRequest *request, OutputFile *scratch,
                                   _Atomic int64_t *end, Error *error) {
  DeflatedSink *sink = allocate(sizeof *sink, error);
  if (!sink) return nullptr;
  *sink = (DeflatedSink){{.path = request->path}, request, scratch, end};
  sink->piece_count = choose_slabs(request, sink->sink.tile) + 2;
  if ((sink->pieces = allocate((size_t)sink->piece_count * sizeof(Piece), error)))
    sink->slabs =
        tile_writer_create(&sink->sink, request->dtype, &request->shape, deflate_slab, error);
  if (sink->slabs) return sink;
  deflated_sink_free(sink);
  return nullptr;
}

void deflated_sink_free(DeflatedSink *sink) {
  if (!sink) return;
  tile_writer_free(sink->slabs);
  free(sink->pieces);
  free(sink);
}

const int64_t *deflated_sink_tile(const DeflatedSink *sink) {
  return sink->sink.tile;
}

bool deflated_sink_write(DeflatedSink *sink, const Window *region, const void *data, Error *error) {
  return tile_writer_write(sink->slabs, region, data, error);
}

bool deflated_sink_finish(DeflatedSink *sink, const char *header, int header_size,
                          ArchiveEntry *entry, Error *error) {
  *entry = (ArchiveEntry){sink->pieces, sink->piece_count, .deflated = true};
  return tile_writer_flush(sink->slabs, error) &&
         deflate_piece(sink, 0, header, header_size, error) &&
         deflate_piece(sink, sink->piece_count - 1, "", 0, error);
}
