#include "backends/device/cargo.h"

#include <string.h>

#include "backends/copy.h"
#include "backends/device/form.h"

enum { ALIGNMENT = 256, GATHERED = -1 };

/* The part of one host operand that a window reaches. It keeps its own order when packed. */
typedef struct Parcel {
  Shape shape;
  int levels[MAX_RANK]; /* of the walk, or GATHERED */
  int64_t host[MAX_RANK], packed[MAX_RANK];
} Parcel;

static void add_axis(Parcel *parcel, int level, int64_t count, int64_t stride) {
  if (count == 1 || stride == 0) return;
  const int axis = parcel->shape.rank++;
  parcel->shape.dims[axis] = count;
  parcel->levels[axis] = level;
  parcel->host[axis] = stride;
}

static void measure_parcel(Parcel *parcel, const Stage *stage, const Work *work, int number) {
  const Access *access = &stage->accesses[number];
  const Walk *walk = &work->walk;
  const bool folds = access_stores(stage, number, STORE_FOLD);
  parcel->shape.rank = 0;
  for (int level = 0; level < walk->rank; level++) {
    const int64_t unit = folds && level == walk->pinned ? stage->fold_chunk : 1;
    add_axis(parcel, level, divide_up(walk->counts[level], unit),
             walk_strides(walk, level)[number]);
  }
  if (access->gather_axis != NO_AXIS)
    add_axis(parcel, GATHERED, access->array->shape->dims[access->gather_axis],
             work->gather_strides[number]);
  int order[MAX_RANK];
  strides_order(parcel->shape.rank, parcel->host, order);
  strides_in_order(&parcel->shape, access->size, order, parcel->packed);
}

static int64_t walk_count(const Walk *walk) {
  int64_t count = 1;
  for (int level = 0; level < walk->rank; level++) count *= walk->counts[level];
  return count;
}

/* Gives the elements that the operand takes. */
static int64_t set_packed_strides(Cargo *cargo, const Work *work, int number) {
  if (access_stores(cargo->stage, number, STORE_EXTRACT)) {
    cargo->indexed_strides[number] = cargo->stage->accesses[number].size;
    return walk_count(&work->walk);
  }
  Parcel parcel;
  measure_parcel(&parcel, cargo->stage, work, number);
  for (int axis = 0; axis < parcel.shape.rank; axis++) {
    const int level = parcel.levels[axis];
    int64_t *row = level == GATHERED ? cargo->indexed_strides : walk_strides(&cargo->walk, level);
    row[number] = parcel.packed[axis];
  }
  return shape_count(&parcel.shape);
}

/* Adds some accesses to the block, and gives their elements. */
static int64_t stow(Cargo *cargo, const Work *work, Passage passage, int first, int end) {
  int64_t all = 0;
  for (int i = first; i < end; i++) {
    if (cargo->passages[i] != passage) continue;
    const int64_t count = set_packed_strides(cargo, work, i);
    cargo->walk.offsets[i] = cargo->end;
    cargo->end += round_up(count * cargo->stage->accesses[i].size, ALIGNMENT);
    all += count;
  }
  return all;
}

static void leave_in_place(Cargo *cargo, const Work *work, int number) {
  cargo->walk.offsets[number] =
      (int64_t)(uintptr_t)work->bases[number] + work->walk.offsets[number];
  if (cargo->passages[number] == PASSAGE_RESIDENT)
    cargo->walk.offsets[number] -= (int64_t)(uintptr_t)work->feeder.resident;
  cargo->indexed_strides[number] = work->gather_strides[number];
  for (int level = 0; level < work->walk.rank; level++)
    walk_strides(&cargo->walk, level)[number] = walk_strides(&work->walk, level)[number];
}

static void take_out_fold_axis(Cargo *cargo, int level) {
  memcpy(cargo->fold_strides, walk_strides(&cargo->walk, level),
         (size_t)cargo->walk.width * sizeof(int64_t));
  cargo->fold_extent = cargo->walk.counts[level];
  cargo->walk.counts[level] = 1;
}

enum { OFFSETS, FOLD_STRIDES, INDEXED_STRIDES, WALK_STRIDES };

size_t cargo_table_bytes(const Stage *stage) {
  return (size_t)((WALK_STRIDES + max64(stage->space.rank, 2)) * stage->access_count) *
         sizeof(int64_t);
}

void cargo_lay_out(Cargo *cargo, const Stage *stage, const Passage *passages, const Work *work,
                   int64_t *tables) {
  const int width = stage->access_count;
  memset(tables, 0, cargo_table_bytes(stage));
  *cargo = (Cargo){stage,
                   passages,
                   {work->walk.rank, width, NO_AXIS, .offsets = tables + OFFSETS * width,
                    tables + WALK_STRIDES * width},
                   .fold_strides = tables + FOLD_STRIDES * width,
                   tables + INDEXED_STRIDES * width};
  memcpy(cargo->walk.counts, work->walk.counts, (size_t)work->walk.rank * sizeof(int64_t));
  for (int i = 0; i < width; i++)
    if (passages[i] == PASSAGE_INDEX || passages[i] == PASSAGE_RESIDENT)
      leave_in_place(cargo, work, i);

  cargo->shared_elements = stow(cargo, work, PASSAGE_SHARED, 0, stage->load_count);
  cargo->loads = cargo->end;
  stow(cargo, work, PASSAGE_PACKED, 0, stage->load_count);
  cargo->control = cargo->end;
  const int64_t words =
      CONTROL_COUNTS + (stage_extracts(stage) ? MOST_EXTRACTING_GROUPS * MOST_TEAMS_IN_GROUP : 0);
  cargo->stores = cargo->end += round_up(words * (int64_t)sizeof(uint32_t), ALIGNMENT);
  stow(cargo, work, PASSAGE_PACKED, stage->load_count, width);

  if (work->walk.pinned != NO_AXIS) take_out_fold_axis(cargo, work->walk.pinned);
  walk_collapse(&cargo->walk);
}

int cargo_rank(const Cargo *cargo) {
  return cargo->walk.rank - (cargo->walk.counts[0] == 1);
}

static void copy_parcel(const Cargo *cargo, const Work *work, int number, char *block) {
  Parcel parcel;
  measure_parcel(&parcel, cargo->stage, work, number);
  char *host = work->bases[number] + work->walk.offsets[number];
  char *packed = block + cargo->walk.offsets[number];
  const int size = cargo->stage->accesses[number].size;
  if (number < cargo->stage->load_count)
    copy_view(&parcel.shape, packed, parcel.packed, host, parcel.host, size);
  else
    copy_view(&parcel.shape, host, parcel.host, packed, parcel.packed, size);
}

void cargo_pack(const Cargo *cargo, const Work *work, Passage passage, char *block) {
  for (int i = 0; i < cargo->stage->load_count; i++)
    if (cargo->passages[i] == passage) copy_parcel(cargo, work, i, block);
}

void cargo_unpack(const Cargo *cargo, const Work *work, char *block) {
  for (int i = cargo->stage->load_count; i < cargo->stage->access_count; i++)
    if (cargo->passages[i] == PASSAGE_PACKED) copy_parcel(cargo, work, i, block);
}
