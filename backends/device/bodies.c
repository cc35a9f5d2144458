/* The limits here were chosen for an H100, and bench/gpu.py times their effect. */
#include "backends/device/bodies.h"

#include "backends/device/arguments.h"
#include "backends/device/ballot.h"
#include "backends/device/needs.h"

/* What a GPU is taken to be like. */
enum {
  SECTOR = 32, /* bytes. A thread whose stores fill one writes it in halves, which is slow */
  CACHE_LINE = 128,
  WORD_BYTES = 4,          /* from each thread of a warp, to fill a line */
  SHARED_BYTES = 32 << 10, /* that a group may take, beside padding */
  CACHED_BYTES = 4 << 20,  /* that its cache keeps while other operands stream past */
  DEVICE_THREADS = 1 << 18 /* that it runs at once */
};

/* Below both of these a kernel takes no longer than its launch, so it has no quick body to build.
 */
enum { FEWEST_QUICK_ELEMENTS = 8192, LONG_CHUNK = 2048 };

/* The bytes in flight from each thread, if all have work. A fold has no stores in flight. */
enum { LOADED_BYTES = 32, FOLDED_BYTES = 64 };

enum {
  MOST_UNROLLED_COST = 768, /* where arithmetic outweighs memory, more only costs registers */
  MOST_HELD_BYTES = 192,    /* in a thread's registers */
  MOST_BATCH = 16,
  MOST_SCALAR_BATCH = 4, /* beyond this, each of a warp's scalar loads touches too many lines */
  MOST_TOTALS = 8        /* of a thread, which stores them one by one */
};
enum { MOST_SPREAD = 16, MOST_FOLD_SPREAD = 32, MOST_GENERAL_SPREAD = 8 };
enum { SHORTEST_CROSSING = 8, TILE_SIDE = 64, BAND_HEIGHT = 8 };

typedef struct Choice {
  Arena *arena;
  Form *form;
  const Stage *stage;
  const int64_t *words;
  int copies; /* of the stage's instructions, that a body may hold */
} Choice;

static int power_of_two_within(int64_t most) {
  return 1 << (bit_length((uint64_t)max64(most, 1)) - 1);
}

static int power_of_two_for(int64_t least, int64_t most) {
  return (int)min64(INT64_C(1) << bit_length((uint64_t)max64(least, 1) - 1),
                    power_of_two_within(most));
}

static int64_t stride_of(const Choice *choice, int access, int axis) {
  return abs64(choice->words[stride_word(choice->form, access, axis)]);
}

/* A broadcast comes from a cache, so it does not decide how memory is walked. */
static bool streams(const Choice *choice, int access) {
  if (!moves_records(choice->form, access)) return false;
  for (int axis = 0; axis < choice->form->axes; axis++)
    if (extent_of(choice->words, axis) > 1 && !stride_of(choice, access, axis)) return false;
  return true;
}

static int64_t streamed_bytes(const Choice *choice, int first, int end) {
  int64_t bytes = 0;
  for (int i = first; i < end; i++)
    bytes += streams(choice, i) ? choice->stage->accesses[i].size : 0;
  return bytes;
}

static int affordable_copies(const Choice *choice) {
  const Stage *stage = choice->stage;
  const int64_t cost = stage_length(stage);
  const int64_t held = max64(streamed_bytes(choice, 0, stage->load_count),
                             streamed_bytes(choice, stage->load_count, stage->access_count));
  return power_of_two_within(min64(MOST_UNROLLED_COST / cost, MOST_HELD_BYTES / max64(held, 1)));
}

/* ---- Batches --------------------------------------------------------------------------------- */

static int full_width(const Choice *choice, const Body *body, int access) {
  return (int)gcd64((int64_t)body->batch * choice->stage->accesses[access].size, WIDEST_ACCESS);
}

static void assume_patterns(const Choice *choice, Body *body) {
  const Form *form = choice->form;
  body->in_row = batches_stay_in_row(form, body, choice->words);
  for (int i = 0; i < choice->stage->access_count; i++) {
    if (form->access_words[i] == UNUSED) continue;
    body->patterns[i] = pattern_of(form, body, choice->words, i);
    if (body->patterns[i].may_skew) body->patterns[i].width = full_width(choice, body, i);
  }
}

static bool batch_moves_well(const Choice *choice, const Body *body, int access) {
  const int64_t bytes = (int64_t)body->batch * choice->stage->accesses[access].size;
  const bool wide = body->patterns[access].width == full_width(choice, body, access);
  if (access >= choice->stage->load_count) return wide && bytes < SECTOR;
  if (!streams(choice, access)) return bytes <= SECTOR || !wide;
  return bytes <= SECTOR && (wide || body->batch <= MOST_SCALAR_BATCH ||
                             (body->tile.axis != NO_AXIS && !body->tile.batches_go_down));
}

static bool batch_will_do(const Choice *choice, const Body *body) {
  if (!body->in_row && (form_folds(choice->form) || body->tile.axis != NO_AXIS)) return false;
  for (int i = 0; i < choice->stage->access_count; i++)
    if (moves_records(choice->form, i) && !batch_moves_well(choice, body, i)) return false;
  return true;
}

static Body body_of(const Choice *choice, int axis, int spread) {
  return (Body){
      1,    spread,    axis,
      true, {NO_AXIS}, .patterns = ARENA_NEW(choice->arena, Pattern, choice->stage->access_count)};
}

static void choose_batch(const Choice *choice, Body *body, int64_t most) {
  for (body->batch = power_of_two_within(min64(most, choice->copies));; body->batch /= 2) {
    assume_patterns(choice, body);
    if (body->batch == 1 || batch_will_do(choice, body)) return;
  }
}

/* Such as `x[1:]` beside `x[:-1]`, whose bytes come from memory only once. */
static bool has_earlier_neighbour(const Choice *choice, int load) {
  const Access *accesses = choice->stage->accesses;
  for (int i = 0; i < load; i++)
    if (accesses[i].array == accesses[load].array && streams(choice, i)) return true;
  return false;
}

/* Enough for this many bytes in flight. */
static int spread_for(const Choice *choice, int batch, int64_t bytes, int64_t most) {
  const Stage *stage = choice->stage;
  int64_t each = 0;
  for (int i = 0; i < stage->load_count; i++)
    if (streams(choice, i) && !has_earlier_neighbour(choice, i)) each += stage->accesses[i].size;
  if (!each) each = max64(streamed_bytes(choice, stage->load_count, stage->access_count), 1);
  return power_of_two_for(divide_up(bytes, each * batch), min64(most, choice->copies / batch));
}

/* ---- Maps ------------------------------------------------------------------------------------ */

static bool lies_along(const Choice *choice, int load, int axis) {
  return streams(choice, load) && stride_of(choice, load, choice->form->rank - 1) >= SECTOR &&
         stride_of(choice, load, axis) <= WIDEST_ACCESS;
}

/* The axis along which a large load lies, if it is not the last. */
static int crossing_axis(const Choice *choice) {
  const Form *form = choice->form;
  const int last = form->rank - 1;
  if (form->group_size < TILE_SIDE || extent_of(choice->words, last) < SHORTEST_CROSSING)
    return NO_AXIS;
  for (int i = 0; i < choice->stage->load_count; i++)
    for (int axis = 0; axis < last; axis++)
      if (lies_along(choice, i, axis) && extent_of(choice->words, axis) >= SHORTEST_CROSSING)
        return axis;
  return NO_AXIS;
}

/* A warp's few columns fill a sector of each row that it stores, and its rows one that it loads. */
static void shape_tile(const Choice *choice, Body *body) {
  const Stage *stage = choice->stage;
  const int64_t stored = max64(streamed_bytes(choice, stage->load_count, stage->access_count), 1);
  body->tile.columns =
      power_of_two_within(clamp64(SECTOR / (stored * body->batch), min64(2 * stored, 8), 16));
  const int64_t side = min64(TILE_SIDE, extent_of(choice->words, body->axis));
  body->spread = power_of_two_for(divide_up(side, (int64_t)body->tile.columns * body->batch),
                                  choice->copies / body->batch);
}

/* Not for narrow elements in aligned rows, which would go through shared memory one by one. Only
 * where there are warps: PoCL miscompiles a barrier under a condition. */
static bool pays_to_exchange(const Choice *choice, const Body *body) {
  int64_t bytes = 0;
  for (int i = 0; i < choice->stage->load_count; i++)
    bytes += lies_along(choice, i, body->tile.axis) ? choice->stage->accesses[i].size : 0;
  const int64_t area = (int64_t)TILE_SIDE * TILE_SIDE;
  return choice->form->has_warps && (body->batch == 1 || bytes >= WORD_BYTES) &&
         bytes * area <= SHARED_BYTES &&
         area <= (int64_t)choice->copies * choice->form->group_size &&
         extent_of(choice->words, body->axis) >= TILE_SIDE &&
         extent_of(choice->words, body->tile.axis) >= TILE_SIDE;
}

static void shape_exchange(const Choice *choice, Body *body) {
  body->tile = (Tile){body->tile.axis, TILE_SIDE / body->batch, true};
  body->spread = TILE_SIDE * TILE_SIDE / choice->form->group_size / body->batch;
  for (int i = 0; i < choice->stage->load_count; i++)
    body->patterns[i].is_exchanged = lies_along(choice, i, body->tile.axis);
}

/* What the loads that are the same all along an axis reach on the axes within it. */
static int64_t bytes_shared_along(const Choice *choice, int axis) {
  int64_t all = 0;
  for (int i = 0; i < choice->stage->load_count; i++) {
    if (!moves_records(choice->form, i) || stride_of(choice, i, axis)) continue;
    int64_t bytes = choice->stage->accesses[i].size;
    for (int inner = axis + 1; inner < choice->form->rank; inner++)
      bytes *= stride_of(choice, i, inner) ? extent_of(choice->words, inner) : 1;
    all += bytes;
  }
  return all;
}

static bool rows_fill_groups(const Choice *choice) {
  const Form *form = choice->form;
  return extent_of(choice->words, form->rank - 1) >= (int64_t)form->group_size * MOST_BATCH;
}

/* An operand with gaps does, where batches run on into the next row. */
static bool divides_for_each_element(const Choice *choice, const Body *body) {
  for (int i = 0; !body->in_row && i < choice->stage->access_count; i++)
    if (streams(choice, i) && !body->patterns[i].flat) return true;
  return false;
}

static Tile choose_tile(const Choice *choice) {
  const Form *form = choice->form;
  const int crossing = crossing_axis(choice);
  if (crossing != NO_AXIS || !rows_fill_groups(choice)) return (Tile){crossing};
  for (int axis = 0; axis < form->rank - 1; axis++)
    if (bytes_shared_along(choice, axis) > CACHED_BYTES)
      return (Tile){axis, form->group_size, true, true};
  return (Tile){NO_AXIS};
}

static void choose_for_map(const Choice *choice) {
  Form *form = choice->form;
  Body *body = &form->quick;
  *body = body_of(choice, form->rank - 1, 1);
  form->general.spread = spread_for(choice, 1, WIDEST_ACCESS, MOST_GENERAL_SPREAD);
  if (ballot_try(choice->arena, form, choice->words)) return;
  body->tile = choose_tile(choice);
  choose_batch(choice, body, MOST_BATCH);
  if (rows_fill_groups(choice) && divides_for_each_element(choice, body)) {
    body->tile = (Tile){form->rank - 2, form->group_size, true};
    choose_batch(choice, body, MOST_BATCH);
  }
  if (body->tile.batches_go_down)
    body->spread = spread_for(choice, body->batch, LOADED_BYTES,
                              min64(BAND_HEIGHT, extent_of(choice->words, body->tile.axis)));
  else if (body->tile.axis == NO_AXIS)
    body->spread = spread_for(choice, body->batch, LOADED_BYTES, MOST_SPREAD);
  else if (pays_to_exchange(choice, body))
    shape_exchange(choice, body);
  else
    shape_tile(choice, body);
}

/* ---- Folds ----------------------------------------------------------------------------------- */

static bool fold_axis_is_innermost(const Choice *choice) {
  const int last = choice->form->rank - 1;
  for (int i = 0; i < choice->stage->load_count; i++)
    if (streams(choice, i))
      return extent_of(choice->words, last) == 1 ||
             stride_of(choice, i, last + 1) < stride_of(choice, i, last);
  return true;
}

static int64_t chunk_count(const Choice *choice) {
  return slice_elements(choice->form, choice->words) / choice->stage->fold_chunk;
}

/* Floats have their order fixed, and integers may take any. */
static int choose_sharers(const Choice *choice, int batch) {
  const Form *form = choice->form;
  if (choice->stage->fold_lanes) return choice->stage->fold_lanes / form->own_lanes;
  const bool rows_fill_warps =
      !fold_axis_is_innermost(choice) && extent_of(choice->words, form->rank - 1) >= WARP_SIZE;
  const int64_t wanted =
      rows_fill_warps ? DEVICE_THREADS / 8 / max64(chunk_count(choice), 1) : WARP_SIZE;
  return power_of_two_within(min64(min64(wanted, choice->stage->fold_chunk / batch / 2),
                                   min64(WARP_SIZE, form->group_size)));
}

/* Where few threads have work, each must keep more in flight. */
static int fold_spread(const Choice *choice, const Body *body, int64_t most) {
  const Form *form = choice->form;
  const int along = body->axis == form->rank ? body->batch : 1;
  const int64_t threads = max64(chunk_count(choice) * form->sharers * along / body->batch, 1);
  const int64_t turns = divide_up(choice->stage->fold_chunk, (int64_t)form->sharers * along);
  const bool has_own_lines = along > 1 && form->sharers == 1;
  const int64_t bytes =
      max64(FOLDED_BYTES * divide_up(DEVICE_THREADS, threads), has_own_lines ? CACHE_LINE : 0);
  return spread_for(choice, body->batch, bytes, power_of_two_for(turns, most));
}

static int64_t narrowest_load(const Choice *choice) {
  int64_t size = WIDEST_ACCESS;
  for (int i = 0; i < choice->stage->load_count; i++)
    if (streams(choice, i)) size = min64(size, choice->stage->accesses[i].size);
  return size;
}

/* Where the order is fixed, or a batch is of chunks, a wider one leaves fewer threads. */
static int64_t most_in_fold_batch(const Choice *choice, bool along) {
  const Stage *stage = choice->stage;
  if (along && stage->fold_lanes > 1)
    return min64(WORD_BYTES / narrowest_load(choice), MOST_GUARDED_SPREAD);
  if (along) return min64(MOST_BATCH, stage->fold_chunk);
  if (stage->fold_lanes > 1) return 1;
  return clamp64(chunk_count(choice) / DEVICE_THREADS,
                 2 * (int64_t)WORD_BYTES / max64(streamed_bytes(choice, 0, stage->load_count), 1),
                 MOST_TOTALS);
}

static void choose_for_fold(const Choice *choice, bool quick) {
  Form *form = choice->form;
  Body *body = &form->quick;
  const bool along = fold_axis_is_innermost(choice);
  if (quick) {
    *body = body_of(choice, along ? form->rank : form->rank - 1, 1);
    choose_batch(choice, body, most_in_fold_batch(choice, along));
  }
  const int batch = along && quick ? body->batch : 1;
  form->own_lanes = choice->stage->fold_lanes > 1 ? batch : 1;
  form->sharers = choose_sharers(choice, batch);
  form->general.spread =
      (int)max64(fold_spread(choice, &form->general, MOST_GUARDED_SPREAD), form->own_lanes);
  if (quick) body->spread = fold_spread(choice, body, MOST_FOLD_SPREAD);
}

void bodies_choose(Arena *arena, Form *form, const int64_t *words) {
  Choice choice = {arena, form, form->stage, words};
  choice.copies = affordable_copies(&choice);
  const bool large = slice_elements(form, words) >= FEWEST_QUICK_ELEMENTS;
  form->general = body_of(&choice, form->axes - 1, 1);
  if (form_folds(form))
    choose_for_fold(&choice, large || form->stage->fold_chunk >= LONG_CHUNK);
  else if (large && stage_extracts(form->stage))
    form->general.spread = spread_for(&choice, 1, 2 * (int64_t)LOADED_BYTES, MOST_SPREAD);
  else if (large)
    choose_for_map(&choice);
}
