#include "formats/safetensors_header.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* ---- Types ----------------------------------------------------------------------------------- */

static const char *const codes[DTYPE_COUNT] = {
    [GRAPHRUN_BOOL] = "BOOL",   [GRAPHRUN_INT8] = "I8",       [GRAPHRUN_INT16] = "I16",
    [GRAPHRUN_INT32] = "I32",   [GRAPHRUN_INT64] = "I64",     [GRAPHRUN_UINT8] = "U8",
    [GRAPHRUN_UINT16] = "U16",  [GRAPHRUN_UINT32] = "U32",    [GRAPHRUN_UINT64] = "U64",
    [GRAPHRUN_FLOAT16] = "F16", [GRAPHRUN_BFLOAT16] = "BF16", [GRAPHRUN_FLOAT32] = "F32",
    [GRAPHRUN_FLOAT64] = "F64", [GRAPHRUN_COMPLEX64] = "C64"};

const char *safetensors_code(Dtype dtype) {
  return codes[dtype];
}

static Dtype dtype_coded(const char *code) {
  for (int dtype = GRAPHRUN_BOOL; dtype < DTYPE_COUNT; dtype++)
    if (codes[dtype] && strcmp(code, codes[dtype]) == 0) return (Dtype)dtype;
  return GRAPHRUN_NO_DTYPE;
}

/* ---- One tensor ------------------------------------------------------------------------------ */

/* -1 unless the value is a list of sizes whose product is within bounds. */
static int64_t count_elements(const json_t *shape) {
  int64_t count = json_is_array(shape) ? 1 : -1;
  for (size_t axis = 0; axis < json_array_size(shape); axis++) {
    const json_t *size = json_array_get(shape, axis);
    if (!json_is_integer(size) || json_integer_value(size) < 0 ||
        ckd_mul(&count, count, json_integer_value(size)) || count > MAX_ELEMENTS)
      return -1;
  }
  return count;
}

static StoredTensor read_tensor(Catalog *catalog, const char *name, json_t *entry, int64_t start) {
  StoredTensor tensor = {name};
  json_int_t begin = 0, end = 0;
  json_error_t flaw;
  if (json_unpack_ex(entry, &flaw, 0, "{s:s, s:o, s:[II!]}", "dtype", &tensor.code, "shape",
                     &tensor.shape, "data_offsets", &begin, &end) != 0)
    catalog_refuse(catalog, "the entry for '%s' is damaged: %s", name, flaw.text);
  const int64_t count = count_elements(tensor.shape), present = catalog->file->size - start;
  if (count < 0) catalog_refuse(catalog, "the shape of '%s' is damaged or too large", name);
  if (begin < 0 || end < begin) catalog_refuse(catalog, "the offsets of '%s' are damaged", name);
  if (end > present)
    catalog_refuse(catalog,
                   "is too short: '%s' ends at byte %lld of the data, but there are %" PRId64, name,
                   end, present);
  tensor.float8 = float8_named(tensor.code);
  tensor.dtype = tensor.float8 ? GRAPHRUN_UINT8 : dtype_coded(tensor.code);
  tensor.offset = start + begin;
  tensor.size = end - begin;
  if (tensor.dtype && tensor.size != count * dtype_size(tensor.dtype))
    catalog_refuse(catalog, "'%s' has %" PRId64 " bytes, but its type and shape take %" PRId64,
                   name, tensor.size, count * dtype_size(tensor.dtype));
  return tensor;
}

/* ---- The whole header ------------------------------------------------------------------------ */

static int compare_places(const void *first, const void *second) {
  const StoredTensor *a = first, *b = second;
  const int64_t difference = a->offset != b->offset ? a->offset - b->offset : a->size - b->size;
  return (difference > 0) - (difference < 0);
}

/* The format allows no overlap, no gap and nothing after the last tensor. */
static void check_coverage(Catalog *catalog, const StoredTensor *tensors, int64_t start) {
  const size_t count = (size_t)catalog->count;
  StoredTensor *sorted = arena_copy(&catalog->arena, tensors, count * sizeof *tensors);
  qsort(sorted, count, sizeof *sorted, compare_places);
  for (const StoredTensor *tensor = sorted; tensor < sorted + count; start += tensor++->size)
    if (tensor->offset != start)
      catalog_refuse(catalog, "is damaged: '%s' %s", tensor->name,
                     tensor->offset < start ? "overlaps another tensor" : "follows a gap");
  if (start != catalog->file->size)
    catalog_refuse(catalog, "is damaged: %" PRId64 " bytes follow the last tensor",
                   catalog->file->size - start);
}

/* What is no safetensors file, such as a pointer left by Git LFS, would seem to have a vast header.
 */
static int64_t read_length(Catalog *catalog) {
  struct {
    uint64_t length;
    unsigned char first;
  } prefix = {};
  const int64_t size = catalog->file->size;
  catalog_read_bytes(catalog, 0, &prefix, min64(size, SAFETENSORS_PREFIX_SIZE + 1));
  const uint64_t length = le64toh(prefix.length);
  if (prefix.first != '{' && !(isspace(prefix.first) && length <= SAFETENSORS_LONGEST_HEADER) &&
      (length <= SAFETENSORS_LONGEST_HEADER || length > UINT32_MAX))
    catalog_refuse(catalog, "is not a safetensors file");
  if (length <= SAFETENSORS_LONGEST_HEADER && (int64_t)length > size - SAFETENSORS_PREFIX_SIZE)
    catalog_refuse(catalog, "is too short: it ends within its header");
  return length > INT64_MAX ? INT64_MAX : (int64_t)length;
}

static json_t *checked_metadata(Catalog *catalog, json_t *metadata) {
  if (!metadata || json_is_null(metadata)) return nullptr;
  bool all_text = json_is_object(metadata);
  for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
    all_text &= json_is_string(json_object_iter_value(at));
  if (!all_text) catalog_refuse(catalog, "is damaged: its metadata must map names to strings");
  return metadata;
}

static void release_header(void *header) {
  json_decref(((SafetensorsHeader *)header)->root);
}

void safetensors_header_read(Catalog *catalog) {
  const int64_t length = read_length(catalog);
  SafetensorsHeader *header = catalog->content = ARENA_NEW(&catalog->arena, SafetensorsHeader, 1);
  catalog->release = release_header;
  json_t *root = header->root =
      catalog_parse_json(catalog, SAFETENSORS_PREFIX_SIZE, length, "safetensors header");
  header->metadata = checked_metadata(catalog, json_object_get(root, SAFETENSORS_METADATA));
  header->tensors = ARENA_NEW(&catalog->arena, StoredTensor, json_object_size(root));
  const int64_t start = SAFETENSORS_PREFIX_SIZE + length;
  const char *name;
  json_t *entry;
  json_object_foreach(root, name, entry) {
    if (strcmp(name, SAFETENSORS_METADATA) != 0)
      header->tensors[catalog_add(catalog, name)] = read_tensor(catalog, name, entry, start);
  }
  check_coverage(catalog, header->tensors, start);
}
