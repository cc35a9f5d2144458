#include "formats/tensor_file.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "formats/dense_source.h"
#include "formats/format.h"
#include "formats/target.h"

static const Format *const formats[] = {&npy_format, &raw_format};

static const Format *format_by_extension(const char *path) {
  const char *extension = strrchr(path, '.');
  for (int i = 0; extension && i < COUNT_OF(formats); i++)
    if (strcasecmp(extension, formats[i]->extension) == 0) return formats[i];
  return NULL;
}

static Label known_extensions(void) {
  Label list = {""};
  for (int i = 0; i < COUNT_OF(formats); i++) {
    const size_t length = strlen(list.text);
    snprintf(list.text + length, sizeof list.text - length, "%s%s", i ? ", " : "",
             formats[i]->extension);
  }
  return list;
}

/* Devices and pipes have no extension to go by, and get .npy. So does a folder, to be refused as
 * what it is. */
static const Format *format_of(const char *path, const char *advice, Error *error) {
  const Format *format = format_by_extension(path);
  if (format) return format;
  Target target;
  if (target_find(path, &target) && target.kind != TARGET_NEW && target.kind != TARGET_FILE)
    return &npy_format;
  error_format(error, GRAPHRUN_ERROR_USAGE, "%s: unknown file type; the supported ones are %s%s",
               path, known_extensions().text, advice);
  return NULL;
}

static const Format *source_format(const SourceRequest *request, Error *error) {
  if (!request->raw)
    return format_of(request->path, ". Bare data needs an <input> with format=\"raw\"", error);
  const Format *named = format_by_extension(request->path);
  if (!named || named == &raw_format || request->raw->offset > 0) return &raw_format;
  error_format(error, GRAPHRUN_ERROR_USAGE,
               "%s: the input has format=\"raw\", so this %s file's header would be read as data",
               request->path, named->extension);
  return NULL;
}

Source *tensor_file_open(const SourceRequest *request, Error *error) {
  const Format *format = source_format(request, error);
  return format ? format->open(request, error) : NULL;
}

Sink *tensor_file_create(const SinkRequest *request, Error *error) {
  const Format *format = format_of(request->path, "", error);
  return format ? format->create(request, error) : NULL;
}

bool tensor_file_same_target(const char *a, const char *b) {
  Target a_target, b_target;
  return target_find(a, &a_target) && target_find(b, &b_target) &&
         target_same(&a_target, &b_target);
}

bool tensor_file_list(const char *path, void (*visit)(void *context, const graphrun_stored *tensor),
                      void *context, Error *error) {
  const SourceRequest request = {.path = path};
  const Format *format = source_format(&request, error);
  Source *source = format ? format->open(&request, error) : NULL;
  if (!source) return false;
  const int size = dtype_size(source->dtype);
  const graphrun_setting tags[] = {
      {"order", strides_are_c_order(&source->shape, size, source->strides) ? "C" : "Fortran"},
      {"byteorder", source->byte_swapped != MACHINE_IS_BIG_ENDIAN ? "big" : "little"}};
  const graphrun_type type = {source->dtype, source->shape.rank, source->shape.dims,
                              source->nodata};
  visit(context, &(graphrun_stored){"", format->name, type, tags, COUNT_OF(tags)});
  source->methods->close(source);
  return true;
}
