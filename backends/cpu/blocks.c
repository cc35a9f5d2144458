/* Runs the steps over one block, and sends their results on. */
#include <limits.h>
#include <string.h>

#include "backends/cpu/driver.h"

/* ---- Steps ----------------------------------------------------------------------------------- */

/* The access's slot holds the element for each byte, until the next slice. */
static void gather_by_byte(const Driver *driver, const Step *step, size_t groups) {
  const CpuKernel *kernel = driver->kernel;
  const Instruction *gather = &kernel->stage->instructions[step->source];
  const int size = kernel->ports[gather->access].size;
  Feed *feed = &driver->scratch->feeds[gather->access];
  if (!feed->held.count || feed->held.first != gather->table)
    kernel->loops->gather(driver->scratch->cursors[gather->access].at, feed->plane,
                          driver->work->gather_strides[gather->access], gather->table, 1,
                          TABLE_ENTRIES, size);
  feed->held = (Copy){gather->table, TABLE_ENTRIES};
  kernel->loops->look_up[size](groups, driver->scratch->cursors,
                               (const int[]){step->uses[0], step->uses[1], gather->access});
}

static void run_gather(const Driver *driver, const Step *step) {
  const Instruction *gather = &driver->kernel->stage->instructions[step->source];
  const Loops *loops = driver->kernel->loops;
  const Cursor indices = driver->scratch->cursors[step->uses[1]];
  const int64_t size = driver->kernel->steps.places[step->uses[0]].size;
  const int64_t stride = driver->work->gather_strides[gather->access];
  for (Part part = first_part(driver); part.rows; part = next_part(driver, part)) {
    const Plane to = packed(driver->scratch->cursors[step->uses[0]].at, part, size);
    Plane table = plane_of(driver, gather->access, part);
    table.at += gather->lane * size;
    if (indices.stride) {
      loops->gather(to.at, table, stride, indices.at + part.first * sizeof(int64_t), part.rows,
                    part.cols, size);
    } else {
      table.at += (int64_t)scalar_load(indices.at, 0, GRAPHRUN_INT64) * stride;
      loops->copy(to, table, part.rows, part.cols, size);
    }
  }
}

/* Asks for some groups of a later block. */
static inline void prefetch(const Driver *driver, size_t first, size_t end) {
  const CpuKernel *kernel = driver->kernel;
  for (int i = 0; i < kernel->prefetched_count; i++) {
    const Cursor cursor = driver->scratch->cursors[kernel->prefetched[i]];
    const char *ahead = cursor.at + driver->scratch->hints[kernel->prefetched[i]].ahead;
    for (size_t at = first * cursor.stride; at < end * cursor.stride; at += CACHE_LINE)
      prefetch_line(ahead + at);
  }
}

static inline void run_step(Driver *driver, const Step *step, size_t groups) {
  if (step->loop)
    step->loop(groups, driver->scratch->cursors, step->uses ? step->uses : driver->signals);
  else if (driver->kernel->stage->instructions[step->source].table)
    gather_by_byte(driver, step, groups);
  else
    run_gather(driver, step);
}

/* The prefetches are spread between the steps and the stores, or memory and arithmetic would take
 * turns. */
static void run_steps(Driver *driver, const Tier *tier) {
  const size_t groups = (size_t)(driver->block.count + GROUP - 1) / GROUP;
  const size_t steps = (size_t)tier->step_count, shares = steps + 1;
  size_t asked = tier->prefetches ? 0 : groups, owed = shares - 1;
  for (const Step *step = tier->steps; step < tier->steps + steps; step++) {
    if (asked < groups) {
      const size_t first = asked;
      for (owed += groups; owed >= shares; owed -= shares) asked++;
      prefetch(driver, first, asked);
    }
    run_step(driver, step, groups);
  }
  if (asked < groups) prefetch(driver, asked, groups);
}

static bool asks_to_redo(Driver *driver) {
  const bool asks = driver->signals[SIGNAL_REDO];
  driver->signals[SIGNAL_REDO] = false;
  return asks;
}

static bool has_fault(const Driver *driver) {
  const CpuKernel *kernel = driver->kernel;
  const Cursor flags = driver->scratch->cursors[kernel->steps.cursors[kernel->stage->fault]];
  return flags.stride ? memchr(flags.at, true, (size_t)driver->block.count) != nullptr : *flags.at;
}

/* ---- Results --------------------------------------------------------------------------------- */

/* The block's elements side by side, even where the cursor repeats one group. */
static char *spread(const Driver *driver, int cursor, bool is_mask) {
  const CpuKernel *kernel = driver->kernel;
  const Cursor from = driver->scratch->cursors[cursor];
  if (from.stride) return from.at;
  const int size = kernel->steps.places[cursor].size;
  char *slot = (char *)driver->scratch + kernel->spare + (is_mask ? 0 : kernel->long_block);
  kernel->loops->copy((Plane){slot, 0, size}, (Plane){from.at}, 1, driver->block.count, size);
  return slot;
}

static void store_elements(const Driver *driver, int access, char *values) {
  const Port *port = &driver->kernel->ports[access];
  const Loops *loops = driver->kernel->loops;
  const Part first = first_part(driver);
  const Plane plane = plane_of(driver, access, first);
  const bool straight = first.cols == driver->block.count || has_no_gaps(plane, driver->width);
  if (!straight || plane.col_stride != port->size) {
    for (Part part = first; part.rows; part = next_part(driver, part))
      loops->copy(plane_of(driver, access, part), packed(values, part, port->size), part.rows,
                  part.cols, port->size);
  } else if (values != plane.at) {
    const size_t bytes = (size_t)(driver->block.count * port->size);
    port->beyond_cache ? loops->stream(plane.at, values, bytes)
                       : (void)memcpy(plane.at, values, bytes);
  }
}

static void store_extract(const Driver *driver, const Store *store, const char *values) {
  const CpuKernel *kernel = driver->kernel;
  const int64_t size = kernel->ports[store->access].size;
  Work *work = driver->work;
  const char *mask = spread(driver, kernel->steps.cursors[store->mask], true);
  work->extracted +=
      kernel->loops->compress(work->bases[store->access] + work->extracted * size, values,
                              (const uint8_t *)mask, driver->block.count, size);
}

static void store_results(const Driver *driver) {
  const Stage *stage = driver->kernel->stage;
  for (int i = 0; i < stage->store_count; i++) {
    const Store *store = &stage->stores[i];
    char *values = spread(driver, driver->kernel->steps.sources[i], false);
    if (store->kind == STORE_ELEMENTS)
      store_elements(driver, store->access, values);
    else if (store->kind == STORE_EXTRACT)
      store_extract(driver, store, values);
    else
      for (Part part = first_part(driver); part.rows; part = next_part(driver, part))
        fold_part(driver, i, values, part);
  }
}

/* ---- The whole ------------------------------------------------------------------------------- */

bool run_block(Driver *driver, Block block) {
  const Tier *tier = driver->tier;
  point_cursors(driver, block);
  run_steps(driver, tier);
  if (asks_to_redo(driver)) run_steps(driver, tier = &driver->kernel->interpreter);
  if (tier->leaves_fault && has_fault(driver)) return false;
  if (!driver->all_stored) store_results(driver);
  return true;
}

/* One loop from memory to memory keeps nothing in the L1 cache, and so needs no blocks. */
bool run_at_one_go(Driver *driver, Block block) {
  const Scratch *scratch = driver->scratch;
  if (!driver->tier->keeps_nothing) return false;
  point_cursors(driver, (Block){block.row, block.col, GROUP});
  for (int i = 0; i < driver->moving_count; i++)
    if (scratch->feeds[scratch->moving[i]].plane.col_stride) return false;
  if (!driver->all_stored) return false;
  run_step(driver, driver->tier->steps, (size_t)block.count / GROUP);
  return !asks_to_redo(driver);
}

bool run_downwards(Driver *driver, Block block, int64_t step, int64_t times) {
  const Scratch *scratch = driver->scratch;
  const Tier *tier = driver->tier;
  if (!tier->keeps_nothing || tier->steps->kind != STEP_SEGMENT || times > INT_MAX) return false;
  point_cursors(driver, block);
  for (int i = 0; i < driver->moving_count; i++)
    if (scratch->feeds[scratch->moving[i]].plane.row_stride) return false;
  if (!driver->all_stored) return false;

  for (int i = 0; i < driver->kernel->stage->access_count; i++) {
    const int64_t stride = scratch->hints[i].row_stride = step * scratch->feeds[i].plane.row_stride;
    if (is_streamed_store(&driver->kernel->ports[i]) && stride % STREAM_ALIGNMENT) return false;
  }
  driver->signals[SIGNAL_MORE_ROWS] = (int)times - 1;
  run_step(driver, tier->steps, (size_t)block.count / GROUP);
  driver->signals[SIGNAL_MORE_ROWS] = 0;
  return !asks_to_redo(driver);
}
