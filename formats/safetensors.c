/* Reads safetensors files, alone or as the shards that an index names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/dense_source.h"
#include "formats/file_error.h"
#include "formats/format.h"
#include "formats/safetensors_header.h"
#include "formats/safetensors_sink.h"

/* A tensor, and the file that it is in. */
typedef struct Found {
  const Catalog *catalog;
  const StoredTensor *tensor;
} Found;

static Found found_in(const Catalog *catalog, int number) {
  return (Found){catalog, &((const SafetensorsHeader *)catalog->content)->tensors[number]};
}

/* A tensor that we cannot read still gets its shape, if it can. */
static bool find_layout(Found found, DenseLayout *layout, Error *error) {
  const StoredTensor *tensor = found.tensor;
  const size_t rank = json_array_size(tensor->shape);
  *layout = (DenseLayout){.offset = tensor->offset};
  if (rank > MAX_RANK)
    return FAIL(error, GRAPHRUN_ERROR_FILE, "its rank is over the limit of %d", MAX_RANK);
  for (size_t axis = 0; axis < rank; axis++)
    layout->shape.dims[layout->shape.rank++] =
        json_integer_value(json_array_get(tensor->shape, axis));
  layout->dtype = tensor->dtype;
  return tensor->dtype ||
         FAIL(error, GRAPHRUN_ERROR_FILE, "the type %s is not supported", tensor->code);
}

static Source *open_found(Found found, bool map, Error *error) {
  DenseLayout layout;
  if (!find_layout(found, &layout, error)) {
    error_prefix(error, "%s:%s", found.catalog->path, found.tensor->name);
    return nullptr;
  }
  const Float8 *float8 = found.tensor->float8;
  Source *source = dense_source_in(found.catalog->file, &layout, map && !float8, error);
  return float8 ? float8_source(source, float8, error) : source;
}

/* The file's metadata can be long, so it goes only with the first tensor that is listed. */
static void visit_found(Found found, const char *shard, bool first, TensorVisitor *visit,
                        void *context) {
  const StoredTensor *tensor = found.tensor;
  const SafetensorsHeader *header = found.catalog->content;
  char *metadata = first && header->metadata ? json_dumps(header->metadata, 0) : nullptr;
  DenseLayout layout;
  Error flaw;
  graphrun_setting tags[4], *tag = tags;
  if (!find_layout(found, &layout, &flaw)) *tag++ = (graphrun_setting){"unreadable", flaw.message};
  if (tensor->float8) *tag++ = (graphrun_setting){"stored as", tensor->code};
  if (shard) *tag++ = (graphrun_setting){"shard", shard};
  if (metadata) *tag++ = (graphrun_setting){"metadata", metadata};
  const graphrun_type type = {tensor->float8 ? GRAPHRUN_FLOAT32 : layout.dtype, layout.shape.rank,
                              layout.shape.dims};
  visit(context, &(graphrun_stored){tensor->name, "safetensors", type, tags, (size_t)(tag - tags)});
  free(metadata);
}

/* ---- One file -------------------------------------------------------------------------------- */

static Source *safetensors_open(const SourceRequest *request, Error *error) {
  const Catalog *catalog =
      catalog_get(request->catalogs, request->path, safetensors_header_read, error);
  const int number = catalog ? catalog_choose(catalog, request, error) : -1;
  return number >= 0 ? open_found(found_in(catalog, number), request->map, error) : nullptr;
}

static bool safetensors_list(const SourceRequest *request, TensorVisitor *visit, void *context,
                             Error *error) {
  const Catalog *catalog =
      catalog_get(request->catalogs, request->path, safetensors_header_read, error);
  Range listed;
  if (!catalog || !catalog_select(catalog, request, &listed, error)) return false;
  for (int i = (int)listed.start; i < listed.end; i++)
    visit_found(found_in(catalog, i), nullptr, i == listed.start, visit, context);
  return true;
}

const Format safetensors_format = {"safetensors", true, safetensors_open, safetensors_list,
                                   .create_container = safetensors_create};

/* ---- Shards ---------------------------------------------------------------------------------- */

static void release_index(void *root) {
  json_decref(root);
}

static json_t *weight_map(const Catalog *index) {
  return json_object_get(index->content, "weight_map");
}

/* The ending keeps an index from passing for a shard, in Catalogs too. */
static bool is_shard_name(const char *name) {
  const char *extension = name ? strrchr(name, '.') : nullptr;
  return extension && strcasecmp(extension, ".safetensors") == 0 && !strchr(name, '/');
}

static void read_index(Catalog *index) {
  index->content = catalog_parse_json(index, 0, index->file->size, "shard index");
  index->release = release_index;
  json_t *shards = weight_map(index), *shard;
  if (!json_is_object(shards)) catalog_refuse(index, "is no shard index: it has no \"weight_map\"");
  const char *name;
  json_object_foreach(shards, name, shard) {
    if (!is_shard_name(json_string_value(shard)))
      catalog_refuse(index, "the shard of '%s' must be a .safetensors file beside the index", name);
    catalog_add(index, name);
  }
}

static const char *shard_of(const Catalog *index, int number) {
  return json_string_value(json_object_get(weight_map(index), index->names[number]));
}

static bool find_in_shard(Catalogs *catalogs, const Catalog *index, int number, Found *found,
                          Error *error) {
  const char *slash = strrchr(index->path, '/'), *name = index->names[number];
  char *path = nullptr;
  if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - index->path) : 0, index->path,
               shard_of(index, number)) < 0)
    return FAIL_NO_MEMORY(error);
  const Catalog *shard = catalog_get(catalogs, path, safetensors_header_read, error);
  free(path);
  if (!shard) return false;
  const int place = catalog_find(shard, name);
  if (place < 0)
    return FAIL_FILE(error, shard->path, "has no tensor '%s', though %s says so", name,
                     index->path);
  *found = found_in(shard, place);
  return true;
}

static Source *shards_open(const SourceRequest *request, Error *error) {
  const Catalog *index = catalog_get(request->catalogs, request->path, read_index, error);
  const int number = index ? catalog_choose(index, request, error) : -1;
  Found found;
  return number >= 0 && find_in_shard(request->catalogs, index, number, &found, error)
             ? open_found(found, request->map, error)
             : nullptr;
}

static bool shards_list(const SourceRequest *request, TensorVisitor *visit, void *context,
                        Error *error) {
  const Catalog *index = catalog_get(request->catalogs, request->path, read_index, error);
  Range listed;
  if (!index || !catalog_select(index, request, &listed, error)) return false;
  for (int i = (int)listed.start; i < listed.end; i++) {
    Found found;
    if (!find_in_shard(request->catalogs, index, i, &found, error)) return false;
    visit_found(found, shard_of(index, i), i == listed.start, visit, context);
  }
  return true;
}

const Format shards_format = {"shard index", true, shards_open, shards_list};
