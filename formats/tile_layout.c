#include "formats/tile_layout.h"

#include "core/walk.h"
#include "formats/strided_copy.h"

void tile_layout_make(TileLayout *layout, Dtype dtype, const Shape *shape, const int64_t *tile,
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

void tile_box(const TileLayout *layout, int64_t number, Window *box) {
  box->rank = layout->shape.rank;
  for (int axis = box->rank - 1; axis >= 0; axis--) {
    const int64_t size = layout->tile.dims[axis], end = layout->shape.dims[axis];
    const int64_t across = divide_up(end, size), start = number % across * size;
    box->axes[axis] = (Range){start, min64(start + size, end), 1};
    number /= across;
  }
}

static void start_axis(TilePiece *piece, int axis, int64_t start) {
  const Range range = piece->region->axes[axis];
  const int64_t size = piece->layout->tile.dims[axis], first = start / size * size;
  const int64_t end = min64(first + size, piece->layout->shape.dims[axis]);
  piece->box.axes[axis] = (Range){first, end, 1};
  piece->part.axes[axis] = (Range){start, min64(end, range.end), range.step};
}

static void number_tile(TilePiece *piece) {
  const TileLayout *layout = piece->layout;
  piece->number = 0;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    const int64_t size = layout->tile.dims[axis];
    piece->number *= divide_up(layout->shape.dims[axis], size);
    piece->number += piece->box.axes[axis].start / size;
  }
}

void tile_piece_first(TilePiece *piece, const TileLayout *layout, const Window *region) {
  Shape shape;
  window_shape(region, &shape);
  strides_in_order(&shape, layout->element_size, layout->order, piece->region_strides);
  piece->layout = layout;
  piece->region = region;
  piece->part.rank = piece->box.rank = region->rank;
  for (int axis = 0; axis < region->rank; axis++) start_axis(piece, axis, region->axes[axis].start);
  number_tile(piece);
}

bool tile_piece_next(TilePiece *piece) {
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

int64_t tile_piece_offset(const TilePiece *piece) {
  int64_t offset = 0;
  for (int axis = 0; axis < piece->part.rank; axis++) {
    const Range range = piece->region->axes[axis];
    offset +=
        (piece->part.axes[axis].start - range.start) / range.step * piece->region_strides[axis];
  }
  return offset;
}

bool tile_piece_lies_in_place(const TilePiece *piece) {
  const TileLayout *layout = piece->layout;
  for (int axis = 0; axis < piece->part.rank; axis++) {
    const int64_t size = layout->tile.dims[axis];
    if (range_count(piece->part.axes[axis]) != size ||
        (size > 1 && piece->region_strides[axis] != layout->tile_strides[axis]))
      return false;
  }
  return true;
}

enum { TO, FROM, SIDES };

/* One of `to` and `from` is the tile, as `tile_side` says, and the other the region. */
static void copy_piece(const TilePiece *piece, char *to, const char *from, int tile_side) {
  const TileLayout *layout = piece->layout;
  int64_t offsets[SIDES] = {}, strides[MAX_RANK * SIDES], index[MAX_RANK] = {};
  Walk walk = {piece->part.rank, SIDES, NO_AXIS, .offsets = offsets, .strides = strides};
  offsets[!tile_side] = tile_piece_offset(piece);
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
      copy_strided(to + offsets[TO] + row * rows[TO], steps[TO],
                   from + offsets[FROM] + row * rows[FROM], steps[FROM], walk.counts[walk.rank - 1],
                   layout->element_size);
  } while (walk_next_slice(&walk, index));
}

void tile_piece_read(const TilePiece *piece, const char *tile, char *region) {
  copy_piece(piece, region, tile, FROM);
}

void tile_piece_write(const TilePiece *piece, const char *region, char *tile) {
  copy_piece(piece, tile, region, TO);
}
