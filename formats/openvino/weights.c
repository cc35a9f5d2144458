#include "formats/openvino/weights.h"

#include <string.h>

#include "formats/openvino/element_type.h"

/* The elements of a Const, in the file. */
typedef struct Extent {
  const ElementType *type;
  int64_t offset, count;
} Extent;

static Shape parse_shape(Net *net, const char *text) {
  if (list_length(text) > MAX_RANK) NET_REFUSE(net, "the limit is rank %d", MAX_RANK);
  const Expression *sizes = expression_of_list(&net->graph->arena, text);
  Shape shape = {sizes->count};
  for (int axis = 0; axis < shape.rank; axis++) {
    const Number size = sizes->terms[axis].number;
    shape.dims[axis] = number_is_size(size) ? (int64_t)size.integer : -1;
  }
  if (!shape_is_sane(&shape)) NET_REFUSE(net, "no constant can have the shape '%.80s'", text);
  return shape;
}

static const InputFile *open_file(Weights *weights) {
  if (weights->file) return weights->file;
  Arena *arena = &weights->net->graph->arena;
  const char *path = weights->net->graph->path;
  if (!path) NET_REFUSE(weights->net, "its data is in a .bin file, so load the model by its path");
  const char *dot = strrchr(path, '.');
  const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
  weights->file = input_file_open(arena_printf(arena, "%.*s.bin", (int)stem, path), arena->error);
  if (!weights->file) arena_escape(arena);
  return weights->file;
}

static int64_t stored_size(Extent extent) {
  return extent.type->packed ? divide_up(extent.count, 2)
                             : extent.count * dtype_size(extent.type->dtype);
}

/* The first of each pair is the low nibble. Working backwards needs no second array. */
static void unpack_nibbles(uint8_t *bytes, int64_t count, bool is_signed) {
  const int sign = is_signed ? 8 : 0;
  for (int64_t i = count - 1; i >= 0; i--)
    bytes[i] = (uint8_t)(((bytes[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign);
}

static const void *read_elements(Arena *arena, const InputFile *file, Extent extent) {
  const Dtype dtype = extent.type->dtype;
  uint8_t *bytes = arena_array(arena, (size_t)extent.count, (size_t)dtype_size(dtype));
  if (!input_file_read(file, extent.offset, bytes, stored_size(extent), arena->error) ||
      !input_file_check_unchanged(file, arena->error))
    arena_escape(arena);
  if (extent.type->packed) unpack_nibbles(bytes, extent.count, dtype_is(dtype, KIND_SIGNED));
  for (int64_t i = 0; dtype == GRAPHRUN_BOOL && i < extent.count; i++) bytes[i] = bytes[i] != 0;
  return bytes;
}

static const void *find_elements(Weights *weights, Extent extent, int64_t size) {
  Arena *arena = &weights->net->graph->arena;
  if (size < stored_size(extent))
    NET_REFUSE(weights->net, "its size is %lld bytes, but its shape needs %lld", (long long)size,
               (long long)stored_size(extent));
  const InputFile *file = open_file(weights);
  if (extent.offset + size > file->size)
    arena_fail(arena, GRAPHRUN_ERROR_FILE, "its data ends at byte %lld, but %s has only %lld",
               (long long)extent.offset + size, file->path, (long long)file->size);
  int *known = table_slot(arena, &weights->known, &extent, sizeof extent);
  if (*known < 0) {
    *known = weights->array_count;
    *ARENA_PUSH(arena, weights->arrays, weights->array_count) = read_elements(arena, file, extent);
  }
  return weights->arrays[*known];
}

Constant weights_read(Weights *weights, const Layer *layer) {
  Net *net = weights->net;
  const ElementType *type =
      element_type_named(net, layer_required_attribute(net, layer, "element_type"));
  const Shape shape = parse_shape(net, layer_required_attribute(net, layer, "shape"));
  const int64_t offset =
      net_parse_count(net, "offset", layer_required_attribute(net, layer, "offset"));
  const int64_t size = net_parse_count(net, "size", layer_required_attribute(net, layer, "size"));
  return (Constant){type->dtype, shape,
                    find_elements(weights, (Extent){type, offset, shape_count(&shape)}, size)};
}
