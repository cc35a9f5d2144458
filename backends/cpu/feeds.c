/* An operand that is dense already is used where it is; any other is copied into its slot. */
#include "backends/cpu/driver.h"

static char *slot_of(const Driver *driver, int cursor) {
  return (char *)driver->scratch + driver->kernel->slots[cursor];
}

static Cursor dense_cursor(char *at, const Port *port) {
  return (Cursor){at, (size_t)port->size * GROUP};
}

/* The steps prefetch at their cursors, which for a copy is no use. So where the elements are one
 * close run, this asks for the run after the next. */
static void prefetch_beyond(Plane from, int64_t rows, int64_t cols) {
  const int64_t stride = rows > 1 ? from.row_stride : from.col_stride;
  const int64_t reach = stride * (rows > 1 ? rows : cols);
  if (abs64(stride) > CACHE_LINE || (rows > 1 && from.col_stride)) return;
  const char *first = from.at + 2 * reach + min64(reach, 0);
  for (int64_t at = 0; at < abs64(reach); at += CACHE_LINE) prefetch_line(first + at);
}

static void pack(const Driver *driver, const Port *port, char *to, Plane from, int64_t rows,
                 int64_t cols) {
  if (port->role == ROLE_LOAD && driver->kernel->interpreter.prefetches)
    prefetch_beyond(from, rows, cols);
  if (port->role == ROLE_INDEX)
    driver->kernel->loops->count((int64_t *)to, from, rows, cols);
  else
    driver->kernel->loops->pack(to, from, rows, cols, port->size);
}

/* False if the slot holds all that already. */
static bool must_copy(Feed *feed, Copy wanted) {
  const Copy *held = &feed->held;
  if (held->first == wanted.first && held->count >= wanted.count && held->width == wanted.width &&
      held->col == wanted.col)
    return false;
  feed->held = wanted;
  return true;
}

/* The slot holds the row over and over, and a block starts anywhere in the first. */
static Cursor repeat_row(const Driver *driver, int access) {
  const Port *port = &driver->kernel->ports[access];
  Feed *feed = &driver->scratch->feeds[access];
  const int64_t width = driver->width;
  char *slot = slot_of(driver, access);
  if (must_copy(feed, (Copy){feed->plane.at, width + driver->wrapping, width}))
    pack(driver, port, slot, feed->plane, 1 + divide_up(driver->wrapping, width), width);
  return dense_cursor(slot + driver->block.col * port->size, port);
}

static Cursor load(const Driver *driver, int access) {
  const Port *port = &driver->kernel->ports[access];
  Feed *feed = &driver->scratch->feeds[access];
  const Block *block = &driver->block;
  const Plane plane = plane_at(feed->plane, block->row, block->col);
  const bool straight =
      block->col + block->count <= driver->width || has_no_gaps(plane, driver->width);
  if (straight && plane.col_stride == port->size && port->role == ROLE_LOAD &&
      block->count % GROUP == 0)
    return dense_cursor(plane.at, port);
  char *slot = slot_of(driver, access);
  if (straight && plane.col_stride == 0 && port->spacing != SPACING_DENSE) {
    if (must_copy(feed, (Copy){plane.at, GROUP})) pack(driver, port, slot, plane, 1, GROUP);
    return (Cursor){slot, 0};
  }
  if (straight) {
    if (must_copy(feed, (Copy){plane.at, block->count}))
      pack(driver, port, slot, plane, 1, block->count);
  } else if (plane.row_stride == 0 && driver->width <= driver->kernel->long_block &&
             driver->wrapping % driver->width) {
    return repeat_row(driver, access);
  } else if (must_copy(feed, (Copy){plane.at, block->count, driver->width, block->col})) {
    for (Part part = first_part(driver); part.rows; part = next_part(driver, part))
      pack(driver, port, slot + part.first * port->size, plane_of(driver, access, part), part.rows,
           part.cols);
  }
  return dense_cursor(slot, port);
}

/* Whether every block of whole groups finds an operand dense in memory. */
static bool is_always_dense(const Driver *driver, int access) {
  const Plane plane = driver->scratch->feeds[access].plane;
  const Port *port = &driver->kernel->ports[access];
  return plane.col_stride == port->size && port->role != ROLE_INDEX &&
         (!driver->wrapping || has_no_gaps(plane, driver->width));
}

static void point_load(Driver *driver, int access) {
  Scratch *scratch = driver->scratch;
  const Plane plane = scratch->feeds[access].plane;
  scratch->cursors[access] = load(driver, access);
  if (is_always_dense(driver, access))
    scratch->direct[driver->direct_count++] = access;
  else if (plane.row_stride || plane.col_stride)
    scratch->moving[driver->moving_count++] = access;
}

static void point_store(Driver *driver, int access) {
  const CpuKernel *kernel = driver->kernel;
  const int store = access - kernel->stage->load_count;
  char *at =
      plane_at(driver->scratch->feeds[access].plane, driver->block.row, driver->block.col).at;
  bool direct = driver->block.count % GROUP == 0 && is_always_dense(driver, access);
  if (direct && kernel->ports[access].beyond_cache) {
    const bool streamable = store < STREAMED_STORES && (driver->tier->streamable >> store & 1);
    direct = streamable && (uintptr_t)at % STREAM_ALIGNMENT == 0;
    driver->can_move &= direct == streamable;
    driver->signals[SIGNAL_STREAMS] |= direct << store % STREAMED_STORES;
  }
  driver->all_stored &= direct && kernel->steps.sources[store] == access;
  driver->scratch->cursors[access].at = direct ? at : slot_of(driver, access);
  if (direct) driver->scratch->direct[driver->direct_count++] = access;
}

/* False if a store that is streamed has lost its alignment. */
static bool move_cursors(const Driver *driver, int64_t rows, int64_t cols) {
  const Scratch *scratch = driver->scratch;
  uintptr_t streamed = 0;
  for (const int *access = scratch->direct; access < scratch->direct + driver->direct_count;
       access++) {
    const Plane *plane = &scratch->feeds[*access].plane;
    const int64_t step = rows * plane->row_stride + cols * plane->col_stride;
    scratch->cursors[*access].at += step;
    if (*access >= driver->kernel->stage->load_count) streamed |= (uintptr_t)step;
  }
  for (const int *access = scratch->moving; access < scratch->moving + driver->moving_count;
       access++)
    scratch->cursors[*access] = load(driver, *access);
  return !driver->signals[SIGNAL_STREAMS] || streamed % STREAM_ALIGNMENT == 0;
}

void point_cursors(Driver *driver, Block block) {
  const int64_t rows = block.row - driver->block.row, cols = block.col - driver->block.col;
  const bool whole = block.count % GROUP == 0;
  driver->block = block;
  if (driver->can_move && whole && move_cursors(driver, rows, cols)) return;
  driver->direct_count = driver->moving_count = driver->signals[SIGNAL_STREAMS] = 0;
  driver->can_move = whole;
  driver->all_stored = driver->kernel->stores_only_elements;
  for (int i = 0; i < driver->kernel->stage->access_count; i++) {
    const Role role = driver->kernel->ports[i].role;
    if (role == ROLE_STORE)
      point_store(driver, i);
    else if (role != ROLE_OTHER)
      point_load(driver, i);
  }
}
