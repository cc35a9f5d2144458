/* Regions of a tensor that is stored as tiles, which can only be decoded and encoded whole. A
 * region may have steps, cut tiles or overlap another; many threads may read or write at once.
 *
 * A tile's data always has the tile's full shape: at the tensor's edges the rest is padding. Its
 * `box` is the part of the tensor that it holds, without the padding. */
#pragma once

#include "core/tensor_io.h"

typedef struct TileReader TileReader;
typedef struct TileWriter TileWriter;

/* Fills `tile`, its axes nested in the order of `source->strides`. Called from many threads. */
typedef bool TileDecoder(Source *source, const Window *box, void *tile, Error *error);

/* Takes the dtype, shape, strides and tile of `source`; a tile size of 0 stands for the whole axis.
 * Tiles that will be needed again are kept, up to `cache_bytes` or one for each thread. */
TileReader *tile_reader_create(Source *source, TileDecoder *decode, int64_t cache_bytes,
                               Error *error);
/* As SourceMethods.read. */
bool tile_reader_read(TileReader *reader, const Window *region, void *data, Error *error);
void tile_reader_free(TileReader *reader);

/* Takes a tile in C order, padded with zeros. Called from many threads, once for each tile. */
typedef bool TileEncoder(Sink *sink, const Window *box, const void *tile, Error *error);

/* Takes the tile of `sink`, as above. A tile is held from its first element to its last. */
TileWriter *tile_writer_create(Sink *sink, Dtype dtype, const Shape *shape, TileEncoder *encode,
                               Error *error);
/* As SinkMethods.write. */
bool tile_writer_write(TileWriter *writer, const Window *region, const void *data, Error *error);
/* After the last write, encodes the tiles that a variable-length tensor has left incomplete. */
bool tile_writer_flush(TileWriter *writer, Error *error);
void tile_writer_free(TileWriter *writer);
