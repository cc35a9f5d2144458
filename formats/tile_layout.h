/* Where regions meet tiles. */
#pragma once

#include "core/dtype.h"
#include "core/window.h"

typedef struct TileLayout {
  Shape shape, tile;
  int64_t element_size, tile_bytes, tile_count;
  int order[MAX_RANK]; /* of the axes in a tile and in a region, outermost first */
  int64_t tile_strides[MAX_RANK];
} TileLayout;

/* A tile size of 0 stands for the whole axis. Only the order of `strides` matters. */
void tile_layout_make(TileLayout *layout, Dtype dtype, const Shape *shape, const int64_t *tile,
                      const int64_t *strides);
/* The part of the tensor that a tile holds. */
void tile_box(const TileLayout *layout, int64_t number, Window *box);

/* The part of a region that lies in one tile. */
typedef struct TilePiece {
  const TileLayout *layout;
  const Window *region;
  int64_t region_strides[MAX_RANK];
  Window part, box;
  int64_t number; /* of the tile */
} TilePiece;

void tile_piece_first(TilePiece *piece, const TileLayout *layout, const Window *region);
/* False after the last. Passes over the tiles that a step leaps. */
bool tile_piece_next(TilePiece *piece);

/* In the region's data, in bytes. */
int64_t tile_piece_offset(const TilePiece *piece);
/* Whether the region holds the tile just as it is stored, so that it needs no copy. */
bool tile_piece_lies_in_place(const TilePiece *piece);
void tile_piece_read(const TilePiece *piece, const char *tile, char *region);
void tile_piece_write(const TilePiece *piece, const char *region, char *tile);
