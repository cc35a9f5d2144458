#include "formats/hdf5/storage.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"

enum { DEEPEST_SOURCE = 16 };

/* The sources met so far, each of which is opened once. */
typedef struct Sources {
  Table numbers; /* by place */
  Dataset **datasets;
  int count, depth;
} Sources;

static void prepare(Dataset *dataset, Sources *sources);

/* ---- Finding files as the library does ------------------------------------------------------- */

static const char *joined(const char *folder, size_t length, const char *name) {
  return arena_printf(session_arena(), "%.*s%s%s", (int)length, folder, length ? "/" : "", name);
}

static const char *existing(const char *path) {
  return access(path, F_OK) == 0 ? path : NULL;
}

static const char *existing_beside(const char *file, const char *name) {
  const char *slash = strrchr(file, '/');
  return existing(slash ? joined(file, (size_t)max64(slash - file, 1), name) : name);
}

static const char *existing_in_any(const char *folders, const char *name) {
  const char *path = NULL;
  for (size_t length; !path && folders && *folders; folders += length + (folders[length] == ':'))
    if ((length = strcspn(folders, ":"))) path = existing(joined(folders, length, name));
  return path;
}

static const char *find_source_file(const Dataset *dataset, const char *name) {
  if (strcmp(name, ".") == 0) return dataset->file->path;
  if (*name == '/' && existing(name)) return name;
  const char *relative = *name == '/' ? strrchr(name, '/') + 1 : name;
  char prefix[PATH_MAX] = "", real[PATH_MAX];
  checked(h5.H5Pget_virtual_prefix(held(h5.H5Dget_access_plist(dataset->id)), prefix, PATH_MAX));
  const char *path = existing_in_any(getenv("HDF5_VDS_PREFIX"), relative);
  if (!path && *prefix) path = existing(joined(prefix, strlen(prefix), relative));
  if (!path) path = existing_beside(dataset->file->path, relative);
  if (!path) path = existing(relative);
  if (!path && realpath(dataset->file->path, real)) path = existing_beside(real, relative);
  if (!path) give_up("its source file %s is missing", name);
  return path;
}

/* ---- Contiguous data in bare files ----------------------------------------------------------- */

static void check_external_files(const Dataset *dataset, int count) {
  char prefix[PATH_MAX] = "", name[PATH_MAX] = "";
  checked(h5.H5Pget_efile_prefix(held(h5.H5Dget_access_plist(dataset->id)), prefix, PATH_MAX));
  Wide left =
      (Wide)shape_count(&dataset->shape) * h5.H5Tget_size(held(h5.H5Dget_type(dataset->id)));
  for (int i = 0; i < count && left > 0; i++) {
    off_t offset;
    hsize_t size;
    checked(h5.H5Pget_external(dataset->creation, (unsigned)i, PATH_MAX - 1, name, &offset, &size));
    const InputFile *file = watched_file(joined(prefix, *name == '/' ? 0 : strlen(prefix), name));
    if (offset + (size < left ? size : left) > file->size)
      give_up("its external file %s is too short", file->path);
    left -= size;
  }
}

/* ---- Selections ------------------------------------------------------------------------------ */

typedef struct Hyperslab {
  hsize_t start[MAX_RANK], stride[MAX_RANK], count[MAX_RANK], block[MAX_RANK];
} Hyperslab;

/* The axis along which a selection grows with its dataset, or -1. */
static int unlimited_axis(hid_t selection, Hyperslab *slab) {
  if (h5.H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
      h5.H5Sis_regular_hyperslab(selection) <= 0)
    return -1;
  checked(
      h5.H5Sget_regular_hyperslab(selection, slab->start, slab->stride, slab->count, slab->block));
  int axis = (int)checked(h5.H5Sget_simple_extent_dims(selection, NULL, NULL)) - 1;
  while (axis >= 0 && slab->count[axis] != H5S_UNLIMITED && slab->block[axis] != H5S_UNLIMITED)
    axis--;
  return axis;
}

/* How many indices of an unlimited axis are selected, as far as the dataset has grown. */
static hsize_t selected_along(const Hyperslab *slab, int axis, const Shape *shape) {
  const hsize_t size = axis < shape->rank ? (hsize_t)shape->dims[axis] : 0;
  const hsize_t span = size > slab->start[axis] ? size - slab->start[axis] : 0;
  const hsize_t block = slab->block[axis], stride = slab->stride[axis];
  if (block == H5S_UNLIMITED || stride == 0) return span;
  return span / stride * block + (span % stride < block ? span % stride : block);
}

/* The box around a selection that is not unlimited; false if it reaches outside the shape. */
static bool bound(hid_t selection, const Shape *shape, Window *box) {
  window_whole(shape, box);
  if (h5.H5Sget_select_type(selection) == H5S_SEL_ALL) return true;
  Sizes first, last;
  if (checked(h5.H5Sget_simple_extent_dims(selection, NULL, NULL)) != shape->rank) return false;
  checked(h5.H5Sget_select_bounds(selection, first.dims, last.dims));
  for (int axis = 0; axis < shape->rank; axis++) {
    if (last.dims[axis] >= (hsize_t)shape->dims[axis]) return false;
    box->axes[axis] = (Range){(int64_t)first.dims[axis], (int64_t)last.dims[axis] + 1, 1};
  }
  return true;
}

/* ---- Virtual datasets ------------------------------------------------------------------------ */

/* One entry of a virtual dataset's list. */
typedef struct Entry {
  Dataset *dataset;
  Sources *sources;
  size_t number;
  bool all_boxes; /* so far */
  const char *path, *name, *place;
  hid_t file;
  Dataset *source;
} Entry;

static void describe_source(void *context) {
  Entry *entry = context;
  if (++entry->sources->depth > DEEPEST_SOURCE)
    give_up("sources are nested over %d deep, or in a circle", DEEPEST_SOURCE);
  entry->source = describe_dataset(open_object(entry->file, entry->name, NULL), entry->place);
  prepare(entry->source, entry->sources);
  entry->sources->depth--;
}

static void open_source(void *context) {
  Entry *entry = context;
  Sources *sources = entry->sources;
  Arena *arena = session_arena();
  entry->place = arena_printf(arena, "%s:%s", entry->path, entry->name);
  const int number = table_get(&sources->numbers, entry->place, strlen(entry->place));
  if (number >= 0) {
    entry->source = sources->datasets[number];
    return;
  }
  entry->file = open_file(entry->path);
  within(entry->place, describe_source, entry);
  *table_slot(arena, &sources->numbers, entry->place, strlen(entry->place)) = sources->count;
  *ARENA_PUSH(arena, sources->datasets, sources->count) = entry->source;
}

typedef ssize_t NameGetter(hid_t creation, size_t number, char *name, size_t size);

/* In a name, %b stands for the number of a block and %% for a percent sign. */
static const char *name_for_block(const Entry *entry, NameGetter *get, hsize_t block) {
  char pattern[PATH_MAX] = "";
  checked(get(entry->dataset->creation, entry->number, pattern, sizeof pattern - 1));
  Text name = {session_arena()};
  for (const char *at = pattern;; at += 2) {
    const size_t length = strcspn(at, "%");
    text_printf(&name, "%.*s", (int)length, at);
    at += length;
    if (!at[0] || !at[1]) return name.data;
    if (at[1] == 'b')
      text_printf(&name, "%" PRIu64, (uint64_t)block);
    else
      text_printf(&name, "%%");
  }
}

static const Dataset *source_of_block(Entry *entry, hsize_t block) {
  entry->path =
      find_source_file(entry->dataset, name_for_block(entry, h5.H5Pget_virtual_filename, block));
  entry->name = name_for_block(entry, h5.H5Pget_virtual_dsetname, block);
  within("one of its sources", open_source, entry);
  return entry->source;
}

static _Noreturn void refuse_short(const Dataset *source) {
  give_up("its source %s, of shape %s, lacks elements that it maps", source->place,
          shape_label(&source->shape).text);
}

/* Gives the box around what is taken from a source, which is to be `count` elements. */
static Window check_source(const Dataset *source, hid_t from, int64_t count) {
  Window box;
  if (!bound(from, &source->shape, &box) || window_count(&box) < count) refuse_short(source);
  return box;
}

/* Either one source grows along with the dataset, or each block has a source of its own. */
static void check_unlimited(Entry *entry, hid_t from, const Hyperslab *to, int axis) {
  const Shape *shape = &entry->dataset->shape;
  const hsize_t length = selected_along(to, axis, shape);
  Hyperslab slab;
  const int source_axis = unlimited_axis(from, &slab);
  if (source_axis >= 0) {
    const Dataset *source = source_of_block(entry, 0);
    if (selected_along(&slab, source_axis, &source->shape) < length) refuse_short(source);
    return;
  }
  hsize_t count = 1;
  for (int i = 0; i < shape->rank; i++) count *= to->block[i] * (i == axis ? 1 : to->count[i]);
  for (hsize_t block = 0; block == 0 || block * to->block[axis] < length; block++)
    check_source(source_of_block(entry, block), from, (int64_t)count);
}

static bool same_counts(const Window *to, const Window *from) {
  const int extra = to->rank - from->rank;
  for (int axis = 0; extra >= 0 && axis < from->rank; axis++)
    if (range_count(to->axes[extra + axis]) != range_count(from->axes[axis])) return false;
  return extra >= 0 && window_count(to) == window_count(from);
}

static void add_mapping(Dataset *dataset, const Dataset *source, const Window *to,
                        const Window *from) {
  Arena *arena = session_arena();
  Mapping *mapping = ARENA_PUSH(arena, dataset->mappings, dataset->mapping_count);
  *mapping = (Mapping){source, arena_copy(arena, to->axes, (size_t)to->rank * sizeof(Range)),
                       ARENA_NEW(arena, int64_t, from->rank)};
  for (int axis = 0; axis < from->rank; axis++)
    mapping->source_start[axis] = from->axes[axis].start;
}

static void check_entry(void *context) {
  Entry *entry = context;
  Dataset *dataset = entry->dataset;
  const hid_t to = held(h5.H5Pget_virtual_vspace(dataset->creation, entry->number));
  if (h5.H5Sget_select_type(to) == H5S_SEL_NONE) return;
  const hid_t from = held(h5.H5Pget_virtual_srcspace(dataset->creation, entry->number));
  Hyperslab slab;
  const int axis = unlimited_axis(to, &slab);
  if (axis >= 0) {
    entry->all_boxes = false;
    check_unlimited(entry, from, &slab, axis);
    return;
  }
  const int64_t count = checked(h5.H5Sget_select_npoints(to));
  const Dataset *source = source_of_block(entry, 0);
  Window to_box, from_box = check_source(source, from, count);
  entry->all_boxes &= bound(to, &dataset->shape, &to_box) && window_count(&to_box) == count &&
                      same_counts(&to_box, &from_box);
  if (entry->all_boxes) add_mapping(dataset, source, &to_box, &from_box);
}

/* A source's chunk, with axes of size 1 before it to reach a rank. */
static Shape chunk_at_rank(const Dataset *source, int rank) {
  Shape chunk = {rank};
  for (int axis = 0, own = source->shape.rank - rank; axis < rank; axis++, own++)
    chunk.dims[axis] = own < 0 ? 1 : source->chunk.dims[own];
  return chunk;
}

static bool maps_whole_chunks(const Dataset *dataset, const Mapping *mapping) {
  const Dataset *source = mapping->source;
  const int rank = dataset->shape.rank, extra = rank - source->shape.rank;
  const Shape chunk = chunk_at_rank(source, rank);
  bool whole = source->raw_chunks && shape_equal(&chunk, &dataset->chunk) &&
               h5.H5Tequal(source->type.plain, dataset->type.plain) > 0 && dataset->type.is_plain;
  for (int axis = extra; whole && axis < rank; axis++) {
    const Range range = mapping->box[axis];
    const int64_t size = dataset->chunk.dims[axis];
    whole = range.start % size == 0 && mapping->source_start[axis - extra] % size == 0 &&
            (range.end % size == 0 || range.end == dataset->shape.dims[axis]);
  }
  return whole;
}

/* Even where the library has to read them, pieces like the sources' chunks decode few twice. */
static void prepare_virtual(Dataset *dataset, Sources *sources) {
  Entry entry = {dataset, sources, .all_boxes = true};
  size_t count = 0;
  checked(h5.H5Pget_virtual_count(dataset->creation, &count));
  for (; entry.number < count; entry.number++) within(NULL, check_entry, &entry);
  if (entry.source && entry.source->pipeline.count)
    dataset->chunk = chunk_at_rank(entry.source, dataset->shape.rank);
  for (int i = 0; entry.all_boxes && i < dataset->mapping_count; i++)
    entry.all_boxes = maps_whole_chunks(dataset, &dataset->mappings[i]);
  if (!entry.all_boxes) dataset->mapping_count = 0;
}

static bool covers(const Mapping *mapping, const Window *box) {
  for (int axis = 0; axis < box->rank; axis++)
    if (box->axes[axis].start < mapping->box[axis].start ||
        box->axes[axis].start >= mapping->box[axis].end)
      return false;
  return true;
}

/* Where mappings overlap, the last one counts. */
const Dataset *find_chunk(const Dataset *dataset, const Window *box, Window *stored_box) {
  int number = dataset->mapping_count - 1;
  while (number >= 0 && !covers(&dataset->mappings[number], box)) number--;
  *stored_box = *box;
  if (number < 0) return dataset;
  const Mapping *mapping = &dataset->mappings[number];
  stored_box->rank = mapping->source->shape.rank;
  for (int own = 0, axis = box->rank - stored_box->rank; axis < box->rank; own++, axis++) {
    const int64_t shift = mapping->source_start[own] - mapping->box[axis].start;
    stored_box->axes[own] = (Range){box->axes[axis].start + shift, box->axes[axis].end + shift, 1};
  }
  return mapping->source;
}

/* ---- Any dataset ----------------------------------------------------------------------------- */

static void prepare(Dataset *dataset, Sources *sources) {
  if (dataset->layout == H5D_CHUNKED)
    dataset->raw_chunks = pipeline_prepare(&dataset->pipeline) && dataset->type.is_plain;
  if (dataset->layout == H5D_VIRTUAL) prepare_virtual(dataset, sources);
  const int external_files = (int)checked(h5.H5Pget_external_count(dataset->creation));
  if (external_files) check_external_files(dataset, external_files);
}

void prepare_storage(Dataset *dataset) {
  prepare(dataset, &(Sources){0});
}
