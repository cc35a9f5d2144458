/* What a file holds. */
#include "core/text.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/reading.h"
#include "formats/member.h"

/* ---- Names ----------------------------------------------------------------------------------- */

typedef struct Names {
  const char **items;
  int count;
  const char *prefix, *next;
} Names;

static void push_name(void *context) {
  Names *names = context;
  Arena *arena = session_arena();
  const char *name = arena_printf(arena, "%s%s", names->prefix, names->next);
  *ARENA_PUSH(arena, names->items, names->count) = name;
}

/* Giving up must not leap over the library, which calls this. */
static herr_t add_name(Names *names, const char *name) {
  names->next = name;
  return attempt(nullptr, push_name, names) ? 0 : -1;
}

static herr_t add_link(hid_t, const char *name, const H5L_info_t *, void *names) {
  return add_name(names, name);
}

static herr_t add_attribute(hid_t, const char *name, const H5A_info_t *, void *names) {
  return add_name(names, name);
}

typedef struct Probe {
  hid_t file;
  const char *name;
  bool is_dataset; /* or a link that leads nowhere */
  bool has_numbers;
} Probe;

static void probe_link(void *context) {
  Probe *probe = context;
  const hid_t object = open_object(probe->file, probe->name, nullptr);
  probe->is_dataset = h5.H5Iget_type(object) == H5I_DATASET;
  probe->has_numbers = false;
  if (probe->is_dataset) probe->has_numbers = !stored_type(held(h5.H5Dget_type(object))).bytes;
}

typedef struct Search {
  hid_t file;
  bool numbers_only;
  Names names;
} Search;

static void find_datasets(void *context) {
  Search *search = context;
  Names *names = &search->names;
  names->prefix = "/";
  checked(h5.H5Lvisit(search->file, H5_INDEX_NAME, H5_ITER_INC, add_link, names));
  int count = 0;
  for (int i = 0; i < names->count; i++) {
    Probe probe = {search->file, names->items[i], true, true};
    attempt(nullptr, probe_link, &probe);
    if (search->numbers_only ? probe.has_numbers : probe.is_dataset)
      names->items[count++] = probe.name;
  }
  names->count = count;
}

static Names dataset_names(hid_t file, const char *path, bool numbers_only) {
  Search search = {file, numbers_only};
  within(path, find_datasets, &search);
  return search.names;
}

const char *choose_dataset(hid_t file, const SourceRequest *request) {
  Arena *arena = session_arena();
  const Names names = dataset_names(file, request->path, true);
  const int chosen = member_choose(request, names.items, names.count, arena->error);
  if (chosen < 0) arena_escape(arena);
  return names.items[chosen];
}

/* ---- Descriptions ---------------------------------------------------------------------------- */

typedef struct Entry {
  hid_t file;
  graphrun_stored stored;
  graphrun_setting *tags;
  Shape shape;
} Entry;

static void add_tag(Entry *entry, const char *name, const char *value) {
  *ARENA_PUSH(session_arena(), entry->tags, entry->stored.tag_count) =
      (graphrun_setting){name, arena_string(session_arena(), value)};
  entry->stored.tags = entry->tags;
}

static void tag_storage(Entry *entry, const Dataset *dataset) {
  static const char *const layouts[H5D_NLAYOUTS] = {"compact", "contiguous", "chunked", "virtual"};
  const StoredType *type = &dataset->type;
  add_tag(entry, "layout", layouts[dataset->layout]);
  if (dataset->layout == H5D_CHUNKED) add_tag(entry, "chunks", shape_label(&dataset->chunk).text);
  Text filters = {session_arena()};
  for (int i = 0; i < dataset->pipeline.count; i++)
    text_printf(&filters, "%s%s", i ? ", " : "", dataset->pipeline.filters[i].name);
  if (filters.data) add_tag(entry, "filters", filters.data);
  if (type->half_pair) add_tag(entry, "stored as", "pairs of float16");
  if (type->bytes) add_tag(entry, "stored as", "strings, along the last axis");
  if (dtype_size(type->dtype) > 1) add_tag(entry, "byteorder", type->big_endian ? "big" : "little");
}

static void tag_attributes(Entry *entry, hid_t dataset) {
  Names names = {.prefix = "@"};
  checked(h5.H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_INC, nullptr, add_attribute, &names));
  for (int i = 0; i < names.count; i++) {
    const char *value = attribute_text(dataset, names.items[i] + 1);
    if (value) add_tag(entry, names.items[i], value);
  }
}

static void describe_entry(void *context) {
  Entry *entry = context;
  const hid_t object = open_object(entry->file, entry->stored.name, nullptr);
  const Dataset *dataset = describe_dataset(object, entry->stored.name);
  entry->shape = tensor_shape(dataset);
  entry->stored.type = (graphrun_type){dataset->type.dtype, entry->shape.rank, entry->shape.dims,
                                       dataset->type.bytes ? nullptr : read_nodata(object)};
  tag_storage(entry, dataset);
  tag_attributes(entry, object);
}

static void describe_or_explain(void *context) {
  Entry *entry = context;
  if (!attempt(nullptr, describe_entry, entry))
    add_tag(entry, "unreadable", session_arena()->error->message);
}

/* ---- Listing --------------------------------------------------------------------------------- */

typedef struct Listing {
  const SourceRequest *request;
  hid_t file;
  Names names;
} Listing;

static void start_listing(void *context) {
  Listing *listing = context;
  const SourceRequest *request = listing->request;
  listing->file = kept(open_file(request->path));
  listing->names = dataset_names(listing->file, request->path, false);
}

/* Each dataset has a session of its own, so that few handles are open however many there are. */
bool hdf5_list(const SourceRequest *request, TensorVisitor *visit, void *context, Error *error) {
  Session whole = {};
  Listing listing = {request};
  bool listed = session_run(&whole, nullptr, start_listing, &listing, error);
  for (int i = 0; listed && i < listing.names.count; i++) {
    Session one = {};
    Entry entry = {listing.file, {listing.names.items[i], "hdf5"}};
    if (request->member && !member_names_match(request->member, entry.stored.name)) continue;
    listed = session_run(&one, request->path, describe_or_explain, &entry, error);
    if (listed) visit(context, &entry.stored);
    session_close(&one);
  }
  session_close(&whole);
  return listed;
}
