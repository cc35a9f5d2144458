/* The header is known before the data, so each output is written straight to its place. Only an
 * output of variable length leaves the places open: then all wait in a scratch file. */
#include "formats/safetensors_sink.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/dense_sink.h"
#include "formats/dense_source.h"
#include "formats/file_error.h"
#include "formats/safetensors_header.h"

enum { ALIGNMENT = 8 };

/* A tensor of the new file: an output, or one that the old file has. */
typedef struct Part {
  const char *name;
  int width; /* of an element, in bytes */
  const SinkRequest *output;
  const StoredTensor *kept;
  int64_t offset; /* in the data */
} Part;

typedef struct Writer {
  Container container;
  Arena arena;
  const SinkRequest *outputs;
  int output_count;
  int64_t *starts;     /* of the outputs, in the file that they are written to */
  OutputFile *scratch; /* or null */
  Catalogs catalogs;
  const Catalog *old; /* or null */
  Part *parts;
  int part_count;
  json_t *json;
  char *header;
  int64_t header_size, data_size;
} Writer;

#define REFUSE(writer, format, ...)                                                                \
  arena_fail(&(writer)->arena, GRAPHRUN_ERROR_USAGE, "%s: " format, (writer)->outputs->path,       \
             __VA_ARGS__)

static void require(Writer *writer, bool done) {
  if (!done) arena_escape(&writer->arena);
}

/* ---- What goes in ---------------------------------------------------------------------------- */

static void check_output(Writer *writer, const SinkRequest *output) {
  if (!safetensors_code(output->dtype) || MACHINE_IS_BIG_ENDIAN)
    REFUSE(writer, "safetensors cannot hold '%s', which is %s; use complex64(...), or .npz",
           output->name, dtype_name(output->dtype));
  errno = 0;
  json_t *name = json_string(output->member);
  if (!name && errno == ENOMEM) arena_fail_no_memory(&writer->arena);
  json_decref(name);
  if (!name || strcmp(output->member, SAFETENSORS_METADATA) == 0)
    REFUSE(writer, "a tensor's name must be UTF-8, and not %s", SAFETENSORS_METADATA);
}

static void add_kept_parts(Writer *writer) {
  const Catalog *old = writer->old;
  bool *replaced = ARENA_NEW(&writer->arena, bool, old->count);
  for (int i = 0; i < writer->output_count; i++) {
    const int number = catalog_find(old, writer->outputs[i].member);
    if (number >= 0) replaced[number] = true;
  }
  const StoredTensor *tensor = ((const SafetensorsHeader *)old->content)->tensors;
  for (int i = 0; i < old->count; i++, tensor++)
    if (!replaced[i])
      *ARENA_PUSH(&writer->arena, writer->parts, writer->part_count) =
          (Part){tensor->name, tensor->dtype ? dtype_size(tensor->dtype) : 1, .kept = tensor};
}

/* Wider types go first, so that every tensor is aligned. */
static int compare_parts(const void *first, const void *second) {
  const Part *a = first, *b = second;
  return a->width != b->width ? b->width - a->width : strcmp(a->name, b->name);
}

static void gather_parts(Writer *writer) {
  for (int i = 0; i < writer->output_count; i++) {
    const SinkRequest *output = &writer->outputs[i];
    check_output(writer, output);
    *ARENA_PUSH(&writer->arena, writer->parts, writer->part_count) =
        (Part){output->member, dtype_size(output->dtype), output};
  }
  if (writer->old) add_kept_parts(writer);
  qsort(writer->parts, (size_t)writer->part_count, sizeof(Part), compare_parts);
}

/* ---- Where it goes --------------------------------------------------------------------------- */

static int64_t part_size(const Part *part) {
  return part->kept ? part->kept->size : dense_size(part->output);
}

static json_t *shape_as_json(const Shape *shape) {
  json_t *sizes = json_array();
  for (int axis = 0; axis < shape->rank; axis++)
    if (json_array_append_new(sizes, json_integer(shape->dims[axis])) != 0) {
      json_decref(sizes);
      return nullptr;
    }
  return sizes;
}

static json_t *part_as_json(const Part *part) {
  const StoredTensor *kept = part->kept;
  return json_pack(
      "{s:s, s:o, s:[II]}", "dtype", kept ? kept->code : safetensors_code(part->output->dtype),
      "shape", kept ? json_incref(kept->shape) : shape_as_json(&part->output->shape),
      "data_offsets", (json_int_t)part->offset, (json_int_t)part->offset + part_size(part));
}

static void add_entry(Writer *writer, const char *name, json_t *entry) {
  if (json_object_set_new(writer->json, name, entry) != 0) arena_fail_no_memory(&writer->arena);
}

static void spell_header(Writer *writer) {
  const size_t length = json_dumpb(writer->json, nullptr, 0, JSON_COMPACT);
  const int64_t padded = round_up((int64_t)length, ALIGNMENT);
  if (padded > SAFETENSORS_LONGEST_HEADER)
    REFUSE(writer, "the header would be over the limit of %s", "100 MB");
  writer->header_size = SAFETENSORS_PREFIX_SIZE + padded;
  writer->header = ARENA_NEW(&writer->arena, char, writer->header_size);
  char *text = mempcpy(writer->header, &(uint64_t){htole64(padded)}, SAFETENSORS_PREFIX_SIZE);
  memset(text, ' ', (size_t)padded);
  if (!length || json_dumpb(writer->json, text, length, JSON_COMPACT) != length)
    arena_fail_no_memory(&writer->arena);
}

static void lay_out(Writer *writer) {
  writer->json = json_object();
  json_t *metadata = writer->old ? ((SafetensorsHeader *)writer->old->content)->metadata : nullptr;
  if (metadata) add_entry(writer, SAFETENSORS_METADATA, json_incref(metadata));
  for (Part *part = writer->parts; part < writer->parts + writer->part_count; part++) {
    part->offset = writer->data_size;
    writer->data_size += part_size(part);
    add_entry(writer, part->name, part_as_json(part));
  }
  spell_header(writer);
  require(writer,
          output_file_reserve(writer->container.file, writer->header_size + writer->data_size,
                              writer->arena.error));
}

static void place_outputs(Writer *writer) {
  lay_out(writer);
  for (const Part *part = writer->parts; part < writer->parts + writer->part_count; part++)
    if (part->output)
      writer->starts[part->output - writer->outputs] = writer->header_size + part->offset;
}

static void stage_outputs(Writer *writer) {
  writer->scratch = output_file_scratch(writer->container.file, nullptr, writer->arena.error);
  require(writer, writer->scratch);
  for (int i = 1; i < writer->output_count; i++)
    writer->starts[i] = writer->starts[i - 1] + dense_size(&writer->outputs[i - 1]);
}

static void start(void *context) {
  Writer *writer = context;
  Error *error = writer->arena.error;
  const char *path = writer->outputs->path;
  require(writer, (writer->container.file = output_file_create(path, 0, error)));
  if (output_file_old_size(writer->container.file) > 0) {
    writer->old = catalog_get(&writer->catalogs, path, safetensors_header_read, error);
    require(writer, writer->old || container_refuse_old(error));
  }
  gather_parts(writer);
  writer->starts = ARENA_NEW(&writer->arena, int64_t, writer->output_count);
  bool variable_length = false;
  for (int i = 0; i < writer->output_count; i++)
    variable_length |= writer->outputs[i].variable_length;
  if (variable_length)
    stage_outputs(writer);
  else
    place_outputs(writer);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static bool safetensors_write(Container *container, int member, const Window *region,
                              const void *data, Error *error) {
  const Writer *writer = (Writer *)container;
  const SinkRequest *output = &writer->outputs[member];
  return dense_write_region(writer->scratch ? writer->scratch : container->file,
                            writer->starts[member], output->dtype, &output->shape, region, data,
                            error);
}

static bool copy_part(const Writer *writer, const Part *part, Error *error) {
  if (part->output && !writer->scratch) return true;
  const InputFile from = part->output ? output_file_view(writer->scratch) : *writer->old->file;
  const int64_t at =
      part->output ? writer->starts[part->output - writer->outputs] : part->kept->offset;
  return output_file_copy(writer->container.file, writer->header_size + part->offset, &from, at,
                          part_size(part), error);
}

static void complete(void *context) {
  Writer *writer = context;
  Error *error = writer->arena.error;
  OutputFile *file = writer->container.file;
  if (writer->scratch) lay_out(writer);
  for (int i = 0; i < writer->part_count; i++)
    require(writer, copy_part(writer, &writer->parts[i], error));
  require(writer, output_file_write(file, 0, writer->header, writer->header_size, error) &&
                      output_file_finish(file, writer->header_size + writer->data_size, error));
}

static bool safetensors_finish(Container *container, Error *error) {
  return arena_try(&((Writer *)container)->arena, error, complete, container);
}

static void safetensors_close(Container *container) {
  Writer *writer = (Writer *)container;
  output_file_close(container->file);
  output_file_close(writer->scratch);
  json_decref(writer->json);
  catalogs_close(&writer->catalogs);
  arena_free(&writer->arena);
  free(writer);
}

Container *safetensors_create(const SinkRequest *members, int count, Error *error) {
  static const ContainerMethods methods = {safetensors_write, safetensors_finish,
                                           safetensors_close};
  Writer *writer = allocate(sizeof *writer, error);
  if (!writer) return nullptr;
  *writer = (Writer){{&methods}, .outputs = members, count};
  if (arena_try(&writer->arena, error, start, writer)) return &writer->container;
  safetensors_close(&writer->container);
  return nullptr;
}
