/* In a kernel, `x` and `y` count from the tile's corner, along the last axis and the other. `s3` is
 * the tile of an access in shared memory, and `c3` a thread's part of it on the way there. */
#include "backends/device/tiles.h"

enum { BANK_BYTES = 4 };

static const char *place_in_tile(Writer *writer, const char *x, const char *y) {
  const Body *body = writer->body;
  const Tile *tile = &body->tile;
  const char *scales[MAX_RANK] = {};
  scales[body->axis] = FORMAT(writer, " * %d + x", tile_width(body));
  scales[tile->axis] = FORMAT(writer, " * %d + y", tile_height(writer->form, body));
  return FORMAT(
      writer, "const int32_t x = %s, y = %s;\n%s", x, y,
      coordinates_of(writer, "group", scales, tile->groups_go_down ? tile->axis : NO_AXIS));
}

static const char *if_within_extents(Writer *writer) {
  const int last = writer->body->axis, other = writer->body->tile.axis;
  return FORMAT(writer, "if (i%d < (int32_t)W[%d] && i%d < (int32_t)W[%d])", last,
                axis_word(last, AXIS_EXTENT), other, axis_word(other, AXIS_EXTENT));
}

/* Says where batch `u` is, after so many that are done. */
static void go_by_rows(Writer *writer, const char *done) {
  const Body *body = writer->body;
  const int columns = body->tile.columns, down = body->tile.batches_go_down;
  const int step = down ? writer->form->group_size / columns : columns * body->batch;
  const char *along = FORMAT(writer, " + (%s + u) * %d", done, step);
  writer->steps = FORMAT(writer, "u * %d", step);
  writer->stepping_axis = down ? body->tile.axis : body->axis;
  writer->whereabouts = place_in_tile(
      writer, FORMAT(writer, "thread %% %d * %d%s", columns, body->batch, down ? "" : along),
      FORMAT(writer, "thread / %d%s", columns, down ? along : ""));
}

/* ---- The exchange ---------------------------------------------------------------------------- */

static int elements_of_thread(const Writer *writer) {
  return writer->body->batch * writer->body->spread;
}

/* Opens a loop over a thread's elements `k`, in which neighbouring threads go down the tile. */
static void open_by_columns(Writer *writer) {
  const int height = tile_height(writer->form, writer->body);
  open_loop(writer, "k", elements_of_thread(writer));
  writer->steps = FORMAT(writer, "k * %d", writer->form->group_size / height);
  writer->stepping_axis = writer->body->axis;
  WRITE(writer, "%s",
        place_in_tile(writer, FORMAT(writer, "thread / %d + %s", height, writer->steps),
                      FORMAT(writer, "thread %% %d", height)));
}

/* The padding puts the elements of a row in different banks. */
static void declare_exchange(Writer *writer, int access) {
  const Access *own = &writer->stage->accesses[access];
  const char *type = scalar_type(writer, access);
  const int padding = (int)divide_up(BANK_BYTES, dtype_size(own->array->scalar));
  WRITE(writer, "SHARED %s s%d[%d][%d][%d];\n%s c%d[%d][%d];\n", type, access, own->lanes,
        tile_width(writer->body), tile_height(writer->form, writer->body) + padding, type, access,
        own->lanes, elements_of_thread(writer));
}

static void load_column(Writer *writer, int access) {
  const char *pointer =
      pointer_into(writer, access, scalar_type(writer, access), offset_of_batch(writer, access));
  WRITE(writer, "c%d[lane][k] = %s[lane];\n", access, pointer);
}

static void share_column(Writer *writer, int access) {
  WRITE(writer, "s%d[lane][x][y] = c%d[lane][k];\n", access, access);
}

static void take_row(Writer *writer, int access) {
  WRITE(writer, "r%d[u].lanes[j * %d + lane] = s%d[lane][x + j][y];\n", access,
        writer->stage->accesses[access].lanes, access);
}

static void for_each_exchanged_lane(Writer *writer, void (*write)(Writer *, int)) {
  for (int i = 0; i < writer->stage->load_count; i++) {
    if (!writer->body->patterns[i].is_exchanged) continue;
    open_loop(writer, "lane", writer->stage->accesses[i].lanes);
    write(writer, i);
    WRITE(writer, "}\n");
  }
}

/* All loads are in flight before the first is shared. */
static void write_exchanging_loads(Writer *writer) {
  open_by_columns(writer);
  for_each_exchanged_lane(writer, load_column);
  WRITE(writer, "}\n");
  go_by_rows(writer, "0");
  write_loads(writer);
  open_by_columns(writer);
  for_each_exchanged_lane(writer, share_column);
  WRITE(writer, "}\nawait_group();\n");
  go_by_rows(writer, "0");
  open_loop(writer, "u", writer->body->spread);
  WRITE(writer, "%s", writer->whereabouts);
  open_loop(writer, "j", writer->body->batch);
  for_each_exchanged_lane(writer, take_row);
  WRITE(writer, "}}\n");
}

/* ---- The tile -------------------------------------------------------------------------------- */

/* Under a guard the compiler works out each address afresh, which takes longer than the memory. */
static void write_whole_tile(Writer *writer) {
  bool exchanges = false;
  go_by_rows(writer, "0");
  for (int i = 0; i < writer->stage->load_count; i++) {
    if (!writer->body->patterns[i].is_exchanged) continue;
    declare_exchange(writer, i);
    exchanges = true;
  }
  (exchanges ? write_exchanging_loads : write_loads)(writer);
  write_results(writer);
}

/* It exchanges nothing, and takes a few batches at a time, so as to need few registers. */
static void write_cut_tile(Writer *writer) {
  const Body *body = writer->body;
  Body part = *body;
  part.spread = (int)min64(body->spread, MOST_GUARDED_SPREAD);
  part.patterns = arena_copy(writer->text.arena, body->patterns,
                             (size_t)writer->stage->access_count * sizeof(Pattern));
  for (int i = 0; i < writer->stage->load_count; i++) part.patterns[i].is_exchanged = false;
  WRITE(writer, "%sfor (int done = 0; done < %d; done += %d) {\n", writer->keep_rolled,
        body->spread, part.spread);
  go_by_rows(writer, "done");
  writer->whereabouts = FORMAT(writer, "%s%s", writer->whereabouts, if_within_extents(writer));
  writer->body = &part;
  write_body(writer);
  writer->body = body;
  WRITE(writer, "}\n");
}

void write_tile(Writer *writer) {
  const char *last_corner =
      place_in_tile(writer, FORMAT(writer, "%d", tile_width(writer->body) - 1),
                    FORMAT(writer, "%d", tile_height(writer->form, writer->body) - 1));
  WRITE(writer, "%s%s {\n", last_corner, if_within_extents(writer));
  write_whole_tile(writer);
  WRITE(writer, "} else {\n");
  write_cut_tile(writer);
  WRITE(writer, "}\n");
  writer->steps = nullptr;
}
