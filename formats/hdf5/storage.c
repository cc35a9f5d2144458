#include "formats/hdf5/storage.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "core/text.h"
#include "formats/hdf5/mapping.h"
#include "formats/hdf5/paths.h"
#include "formats/hdf5/selection.h"

enum { DEEPEST_SOURCE = 16 };

/* The sources met so far, each of which is opened once. */
typedef struct Sources {
  Table numbers; /* by place */
  Dataset **datasets;
  int count, depth;
} Sources;

static void prepare(Dataset *dataset, Sources *sources);

/* ---- Contiguous data in bare files ----------------------------------------------------------- */

static void check_external_files(const Dataset *dataset, int count) {
  char name[PATH_MAX] = "";
  Wide left =
      (Wide)shape_count(&dataset->shape) * h5.H5Tget_size(held(h5.H5Dget_type(dataset->id)));
  for (int i = 0; i < count && left > 0; i++) {
    off_t offset;
    hsize_t size;
    checked(h5.H5Pget_external(dataset->creation, (unsigned)i, PATH_MAX - 1, name, &offset, &size));
    const InputFile *file = watched_file(find_external_file(dataset, name));
    if (offset + (size < left ? size : left) > file->size)
      give_up("its external file %s is too short", file->path);
    left -= size;
  }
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
  entry->source = describe_dataset(open_object(entry->file, entry->name, nullptr), entry->place);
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

[[noreturn]] static void refuse_short(const Dataset *source) {
  give_up("its source %s, of shape %s, lacks elements that it maps", source->place,
          shape_label(&source->shape).text);
}

/* Gives the box around what is taken from a source, which is to be `count` elements. */
static Window check_source(const Dataset *source, hid_t from, int64_t count) {
  Window box;
  if (!selection_box(from, &source->shape, &box) || window_count(&box) < count)
    refuse_short(source);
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
  entry->all_boxes = entry->all_boxes && selection_box(to, &dataset->shape, &to_box) &&
                     window_count(&to_box) == count &&
                     add_mapping(dataset, source, &to_box, &from_box);
}

static void prepare_virtual(Dataset *dataset, Sources *sources) {
  Entry entry = {dataset, sources, .all_boxes = true};
  size_t count = 0;
  checked(h5.H5Pget_virtual_count(dataset->creation, &count));
  for (; entry.number < count; entry.number++) within(nullptr, check_entry, &entry);
  settle_mappings(dataset, entry.source, entry.all_boxes);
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
  prepare(dataset, &(Sources){});
}
